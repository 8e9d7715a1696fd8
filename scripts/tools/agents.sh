# The agent programs other than Claude Code, in a folder that their tests put on PATH with its Node.js.
conda agents-node-24 'nodejs>=24.16,<25'
PATH=$tools/agents-node-24/bin:$PATH npm_package agents-1 \
	@openai/codex@0.177.4 opencode-ai@1.19.5 @google/gemini-cli@0.72.0 openclaw@2026.9.6
