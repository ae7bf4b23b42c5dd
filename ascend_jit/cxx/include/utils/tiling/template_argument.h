#pragma once

#include "ascend_jit/operators/templates.h"
