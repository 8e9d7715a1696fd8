conda gitea-1.25.5 gitea=1.25.5
link "$tools/gitea-1.25.5/bin/gitea"
# The package unpacks to 400 MB, and the tests read one file of it.
if [[ ! -s $tools/github-openapi.json ]]; then
	debian npm npm
	echo "Fetching GitHub's API description from npm into $tools"
	(cd "$tools" && archive=$(npm pack --silent @octokit/openapi@23.0.2) &&
		tar -xzOf "$archive" package/generated/ghes-3.19.json >github-openapi.part &&
		mv github-openapi.part github-openapi.json && rm "$archive")
fi
