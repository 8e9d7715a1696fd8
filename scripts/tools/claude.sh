case $(uname -m) in
x86_64) claude_package=claude-code-linux-x64 ;;
*) claude_package=claude-code-linux-arm64 ;;
esac
npm_package claude-2.1.358 "@anthropic-ai/$claude_package@2.1.358"
link "$tools/claude-2.1.358/node_modules/@anthropic-ai/$claude_package/claude"
