# The clients that install through the gateway in the tests, besides those of package-managers.sh.
debian cargo cargo
debian mvn maven
npm_package yarn-classic yarn@1
npm_package yarn-modern @yarnpkg/cli-dist@4
ln -sf "$tools/yarn-classic/node_modules/.bin/yarn" "$tools/bin/yarn-classic"
ln -sf "$tools/yarn-modern/node_modules/.bin/yarn" "$tools/bin/yarn-modern"
# conda-forge's build of Bun fails to publish before it sends anything, so this is its makers' own.
npm_package bun-1 bun@1
ln -sf "$tools/bun-1/node_modules/.bin/bun" "$tools/bin/bun-1"
if ! have twine; then
	conda twine twine
	link "$tools/twine/bin/twine"
fi
# Maven publishes with a plugin, which the tests' own registry serves from this folder.
if [[ ! -e $tools/maven-deploy-3.1.4/.installed ]]; then
	echo "Installing from Maven Central into $tools/maven-deploy-3.1.4: maven-deploy-plugin"
	(cd "$tools" && mvn -q -B -Dmaven.repo.local="$tools/maven-deploy-3.1.4" org.apache.maven.plugins:maven-deploy-plugin:3.1.4:help >/dev/null)
	touch "$tools/maven-deploy-3.1.4/.installed"
fi
