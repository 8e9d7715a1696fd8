debian chromium chromium
npm_package agent-browser-0.41.2 agent-browser@0.41.2
# The package's launcher wants a newer Node.js than the program itself does.
case $(uname -m) in
x86_64) browser_build=linux-x64 ;;
*) browser_build=linux-arm64 ;;
esac
chmod +x "$tools/agent-browser-0.41.2/node_modules/agent-browser/bin/agent-browser-$browser_build"
ln -sf "$tools/agent-browser-0.41.2/node_modules/agent-browser/bin/agent-browser-$browser_build" "$tools/bin/agent-browser"
