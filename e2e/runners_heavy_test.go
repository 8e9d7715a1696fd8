//go:build heavy

package e2e

import (
	"fmt"
	"os"
	"testing"

	"ralph/internal/testutil"
)

func javaRunner(command, config string, files map[string]string) testRunner {
	files["src/main/java/Sums.java"] = "class Sums { static int add(int a, int b) { return a + b; } }\n"
	files[".gitignore"] = "target/\nbuild/\n.gradle/\n"
	return testRunner{
		files: files, config: config + fmt.Sprintf("gates: [%q]\n", command),
		source: "src/main/java/Sums.java", tests: "src/test/java/OldTest.java", more: "src/test/java/NewTest.java",
		file: "import org.junit.jupiter.api.*;\nclass CLASS {\n$TESTS}\n", test: "@Test void NAME() { Assertions.assertEquals(WANT, Sums.add($A, 2)); }",
	}
}

func TestHeavyEachTestsResultIsKnown(t *testing.T) {
	t.Parallel()
	fromNpm := func(command string) func(*testing.T) testRunner {
		return func(t *testing.T) testRunner {
			dir, config := testTool(t, "node-runners-1")
			runner := nodeRunner(dir+"/node_modules/.bin/"+command, "")
			runner.config = config
			return runner
		}
	}
	for name, runner := range map[string]func(*testing.T) testRunner{
		"jest": fromNpm("jest --bail"), "vitest": fromNpm("vitest run --globals"), "mocha": fromNpm("mocha --bail"),
		"yarn": func(t *testing.T) testRunner {
			dir, config := testTool(t, "node-runners-1")
			runner := nodeRunner("node --test", "const { describe, it } = require('node:test')")
			runner.config = config + "gates: [" + dir + "/node_modules/.bin/yarn -s test]\n"
			return runner
		},
		"bun": func(t *testing.T) testRunner {
			testutil.Need(t, "bun")
			return nodeRunner("bun test", "")
		},
		"pytest": func(t *testing.T) testRunner {
			dir, config := testTool(t, "pytest-9.2.0")
			runner := pythonRunner("PYTHONPATH=$$PYTHONPATH:" + dir + " python3 -m pytest -x")
			runner.config += config
			return runner
		},
		"cargo": func(t *testing.T) testRunner {
			testutil.Need(t, "cargo")
			return testRunner{
				files: map[string]string{
					"Cargo.toml": "[package]\nname = \"sums\"\nversion = \"1.0.0\"\nedition = \"2021\"\n", ".gitignore": "Cargo.lock\n",
					"src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n",
				},
				source: "src/lib.rs", tests: "tests/old.rs", more: "tests/new.rs",
				file: "$TESTS", test: "#[test]\nfn NAME() { assert_eq!(sums::add($A, 2), WANT); }",
			}
		},
		"ctest": func(t *testing.T) testRunner {
			testutil.Need(t, "ctest")
			return testRunner{
				files: map[string]string{
					"CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(sums NONE)\nenable_testing()\n" +
						"file(GLOB lists test/*.cmake)\nforeach(list ${lists})\ninclude(${list})\nendforeach()\n",
					"Makefile": ".PHONY: test\ntest:\n\tcmake -B build\n\tctest --test-dir build --stop-on-failure\n", ".gitignore": "build/\n",
					"add": "a=$1 b=2; sum=$((a + b)); echo $sum; test $sum = $2\n",
				},
				source: "add", tests: "test/old.cmake", more: "test/new.cmake", file: "$TESTS", test: "add_test(NAME sh /workspace/add $A WANT)",
			}
		},
		"maven": func(t *testing.T) testRunner {
			command, pom, config := offlineMaven(t)
			return javaRunner(command, config, map[string]string{"pom.xml": pom})
		},
		"gradle": func(t *testing.T) testRunner {
			testutil.Need(t, "java")
			dir, _ := testTool(t, "gradle-9.3.1")
			jars, _ := testTool(t, "maven-1")
			tools := os.Getenv("RALPH_TEST_TOOLS")
			config := fmt.Sprintf("sandbox: {mounts: [%q, %q]}\n", tools+"/gradle-9.3.1:"+dir, tools+"/maven-1:"+jars)
			return javaRunner(dir+"/bin/gradle --offline -q test", config, map[string]string{
				"settings.gradle": "rootProject.name = 'sums'\n",
				"build.gradle": "plugins { id 'java' }\ntest { useJUnitPlatform() }\ndependencies { testImplementation fileTree('" + jars +
					"/repository/org').matching { include 'junit/**/*6.1.3.jar', 'opentest4j/**/*.jar', 'apiguardian/**/*.jar' } }\n",
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runner(t).check(t)
		})
	}
}
