debian bwrap bubblewrap
npm_package sandcastle-0.13.0 @ai-hero/sandcastle@0.13.0
link "$tools/sandcastle-0.13.0/node_modules/.bin/sandcastle"
