conda release goreleaser=2.11.2 actionlint=1.7.12
link "$tools/release/bin/goreleaser" "$tools/release/bin/actionlint"
