#!/bin/bash
# run.sh MODE SOC [CMAKE OPTION]...
set -e
source "$ASCEND_INSTALL_PATH/bin/setenv.bash"
cmake -B build -DRUN_MODE="$1" -DSOC_VERSION="$2" -DCMAKE_INSTALL_PREFIX=out \
    -DASCEND_CANN_PACKAGE_PATH="$ASCEND_INSTALL_PATH" "${@:3}"
cmake --build build -j
cmake --install build
cp out/bin/demo .
