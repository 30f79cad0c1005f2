#!/bin/sh
# flang runs this in place of ptxas. The plugin has written bitcode where flang expects PTX, and
# this passes it on as the object file, so that the device link generates the code by LTO.
set -eu
while [ $# -gt 0 ]; do
  case $1 in
    --output-file) output=$2 && shift ;;
    *.s) input=$1 ;;
  esac
  shift
done
if [ "$(head -c 2 -- "$input")" != BC ]; then
  echo "error: ompdevice: flang did not run the plugin on $input: pass all of ompdevice's flags" >&2
  exit 1
fi
exec cp -- "$input" "$output"
