// The vendor's cpu mode needs this for <<<>>>, which needs no header here.
#pragma once
