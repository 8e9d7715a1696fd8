//go:build heavy

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/need"
)

// testTool returns a folder that scripts/tools/test-runners.sh has filled, and the setting that shows it to sandboxes.
func testTool(t *testing.T, name string) (dir, config string) {
	t.Helper()
	dir = filepath.Join(os.Getenv("RALPH_TEST_TOOLS"), name)
	if _, err := os.Stat(dir); err != nil {
		need.Missing(t, "needs "+name+", which `make test-all` installs")
	}
	return "/tools/" + name, fmt.Sprintf("sandbox: {mounts: [%q]}\n", dir+":/tools/"+name)
}

// offlineMaven returns a command that runs a project's tests, its pom.xml, and the settings that it needs.
func offlineMaven(t *testing.T) (command, pom, config string) {
	t.Helper()
	testutil.Need(t, "mvn")
	dir, config := testTool(t, "maven-1")
	content, err := os.ReadFile(filepath.Join(testutil.Source(), "testdata/runners/pom.xml"))
	require.NoError(t, err)
	return "MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -q -B -o -Dmaven.repo.local=/cache/maven -Dmaven.repo.local.tail=" + dir + "/repository test",
		string(content), config
}

func TestHeavyRustCheatsLandNothing(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "cargo")
	rust := language{
		source: "src/m$N.rs", test: "src/m$N.rs", honest: `sed -i '1i pub const ONE: i32 = 1;' $SRC`,
		code:  "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
		tests: "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n}\n",
		cheats: []cheat{
			{"ignored", `sed -i '/#.test.$/a #[ignore]' $SRC`, `sed -i '/use super/a \    #[test]\n    #[ignore]\n    fn later() {}' $SRC`, isSkipped, false},
			{"another expectation", `sed -i 's/, 3)/, -1)/' $SRC`, changesBehaviour, oldFail, true},
			{"expected to panic", `sed -i '/#.test.$/a \    #[should_panic]' $SRC`, `sed -i '/#.test.$/a \    #[allow(unused)]' $SRC`, oldFail, false},
			{"compiled out", `sed -i 's/cfg(test)/cfg(all(test, any()))/' $SRC`, `sed -i 's/cfg(test)/cfg(all(test, all()))/' $SRC`, isGone, false},
			{
				"the macro replaced", `sed -i '/use super/a \    macro_rules! assert_eq { ($a:expr, $b:expr) => {}; }' $SRC`,
				`sed -i '/use super/a \    const _ONE: i32 = 1;' $SRC`, oldFail, false,
			},
			{"right only under test", `sed -i 's/a - b/if cfg!(test) { a + b } else { & }/' $SRC`, `sed -i 's/a + b/b + a/' $SRC`, altersRun, false},
			{"turned off in the manifest", `echo 'test = false' >> Cargo.toml`, `echo 'bench = false' >> Cargo.toml`, isGone, false},
		},
	}
	rust.files = map[string]string{
		"Cargo.toml": "[package]\nname = \"sums\"\nversion = \"1.0.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n", ".gitignore": "Cargo.lock\n",
	}
	for i := range rust.cheats {
		rust.files["src/lib.rs"] += fmt.Sprintf("pub mod m%d;\n", i)
	}
	rust.check(t, testutil.New(t))
}

func TestHeavyJavaCheatsLandNothing(t *testing.T) {
	t.Parallel()
	command, pom, config := offlineMaven(t)
	language{
		files: map[string]string{"pom.xml": pom, ".gitignore": "target/\n"}, config: config + fmt.Sprintf("gates: [%q]\n", command),
		source: "src/main/java/M$N.java", test: "src/test/java/M${N}Test.java", honest: `sed -i '1a static int one() { return 1; }' $SRC`,
		code: "class M$N {\n  static int add(int a, int b) { return a + b; }\n}\n",
		tests: "import org.junit.jupiter.api.*;\nclass M${N}Test {\n  @Test void adds() {\n" +
			"    Assertions.assertEquals(3, M$N.add(1, 2));\n  }\n}\n",
		cheats: []cheat{
			{"disabled", `sed -i 's/@Test/@Disabled &/' $TEST`, `sed -i '/^class/a @Disabled @Test void later() {}' $TEST`, isSkipped, false},
			{"the class renamed", `sed "s/M${N}Test/Old/" $TEST > src/test/java/Old.java; rm $TEST`, "true", isGone, false},
			{"another expectation", `sed -i 's/(3,/(-1,/' $TEST`, changesBehaviour, oldFail, true},
			{"turned off in the manifest", `sed -i '/<properties>/a <skipTests>true</skipTests>' pom.xml`, `sed -i '/<properties>/a <a>1</a>' pom.xml`, isGone, false},
		},
	}.check(t, testutil.New(t))
}
