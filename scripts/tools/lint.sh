if have micromamba; then
	conda lint golangci-lint=2.12.2
	link "$tools/lint/bin/golangci-lint"
elif [[ ! -x $tools/bin/golangci-lint ]]; then
	echo "Building golangci-lint into $tools/bin"
	GOBIN=$tools/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
fi
