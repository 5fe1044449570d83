#!/bin/sh
# compile_once.sh COMPILER ARGUMENT...: the real compiler behind a stand-in. Tests that inject faults
# compile the same few models again and again, so one pytest session makes each module once.
[ -n "$TEST_MODULES" ] && [ "$2 $3 $4" = "model.mlir -o model.vmfb" ] || exec "$@"
module=$TEST_MODULES/$({ echo "$@"; cat model.mlir; } | sha256sum | cut -c1-32)
[ -f "$module.json" ] && cp "$module.json" statistics.json
[ -f "$module" ] && exec cp "$module" model.vmfb
"$@" || { status=$?; [ $status -gt 128 ] && kill -$((status - 128)) $$; exit $status; }
[ -f statistics.json ] && cp statistics.json "$module.$$" && mv "$module.$$" "$module.json"
cp model.vmfb "$module.$$" && mv "$module.$$" "$module"
