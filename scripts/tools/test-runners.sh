# The test runners whose results ralph follows, beyond those of Go, Node and Python themselves.
npm_package node-runners-1 jest@30.5.2 vitest@5.1.2 mocha@12.0.3 yarn@1.22.22
conda bun-1.3.11 bun=1.3.11
link "$tools/bun-1.3.11/bin/bun"
conda gradle-9.3.1 gradle=9.3.1
have cargo || { conda rust rust && link "$tools"/rust/bin/{cargo,rustc,rustdoc}; }
have ctest || debian ctest cmake
have mvn || debian mvn maven
if [[ ! -d $tools/pytest-9.2.0 ]]; then
	python3 -c 'import ensurepip' 2>/dev/null || debian python3-venv python3-venv
	python3 -m venv "$tools/pip" && "$tools/pip/bin/pip" install -q --target "$tools/pytest.part" pytest==9.2.0
	mv "$tools/pytest.part" "$tools/pytest-9.2.0"
fi
# Maven's plugins and JUnit, so that the tests can run it offline.
if [[ ! -e $tools/maven-1/.installed ]]; then
	echo "Fetching Maven's plugins and JUnit into $tools/maven-1"
	mkdir -p "$tools/maven-1/project/src/test/java"
	cp "$(dirname "$0")/../testdata/runners/pom.xml" "$tools/maven-1/project"
	echo 'class ATest { @org.junit.jupiter.api.Test void a() {} }' >"$tools/maven-1/project/src/test/java/ATest.java"
	(cd "$tools/maven-1/project" && mvn -q -B "-Dmaven.repo.local=$tools/maven-1/repository" test)
	find "$tools/maven-1/repository" -name _remote.repositories -delete
	touch "$tools/maven-1/.installed"
fi
