if ! have pnpm; then
	npm_package pnpm pnpm@10
	link "$tools/pnpm/node_modules/.bin/pnpm"
fi
if ! have uv; then
	conda uv uv
	link "$tools/uv/bin/uv"
fi
# Debian keeps venv's pip in a package of its own, which has no program to look for.
python3 -c 'import ensurepip' 2>/dev/null || debian python3-venv python3-venv
