# golangci-lint must be built with a Go at least as new as go.mod's, which conda-forge's is not.
if [[ ! -x $tools/lint-2.16.0/golangci-lint ]]; then
	echo "Building golangci-lint into $tools/lint-2.16.0"
	GOBIN=$tools/lint-2.16.0 go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
fi
link "$tools/lint-2.16.0/golangci-lint"
