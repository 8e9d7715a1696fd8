package collect

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/results"
	"ralph/sandbox/guest"
)

const gradleReports = dir + "/gradle"

// uses reports whether a gate may start a build tool. Looking for its reports costs too much to do it for every project.
func uses(script, program string, manifests ...string) bool {
	return strings.Contains(script, program) || slices.ContainsFunc(manifests, func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	})
}

// prepareMaven returns a function that lists the reports which Maven has written since.
func prepareMaven(o Options, script string) (reports func() []string) {
	if !uses(script, "mvn", "pom.xml") {
		return func() []string { return nil }
	}
	args := []string{os.Getenv("MAVEN_ARGS")}
	if o.KeepGoing {
		args = append(args, "-Dmaven.test.failure.ignore=true")
	}
	if classes := o.wanted(func(test results.Test) string { return javaClass.FindString(test.Suite) }); len(classes) > 0 {
		args = append(args, "-Dtest="+strings.Join(classes, ","), "-Dsurefire.failIfNoSpecifiedTests=false")
	}
	os.Setenv("MAVEN_ARGS", strings.TrimSpace(strings.Join(args, " ")))
	for _, stale := range mavenReports() {
		_ = os.Remove(stale)
	}
	return mavenReports
}

var javaClass = regexp.MustCompile(`^[\w.]+$`)

// mavenReports looks beside each pom.xml, except those among a module's own files, which are examples.
func mavenReports() (files []string) {
	_ = filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{"resources", "target", "node_modules", ".git"}, entry.Name()):
			return fs.SkipDir
		case entry.Name() == "pom.xml":
			files = append(files, find(path.Dir(name), "target/{surefire,failsafe}-reports/TEST-*.xml")...)
		}
		return nil
	})
	return files
}

// gradleInit has every test task run, since Gradle would skip one whose inputs are unchanged, and report to ralph's folder.
const gradleInit = `allprojects {
  tasks.withType(Test).configureEach { task ->
    if (%t) { task.ignoreFailures = true; task.failFast = false }
    task.outputs.upToDateWhen { false }
    task.outputs.cacheIf { false }
    task.reports.junitXml.required = true
    task.reports.junitXml.outputLocation = new File("%s/" + task.project.rootProject.name + task.path.replace(":", "-"))
  }
}
`

// prepareGradle writes a script that Gradle runs before any build, and returns its path.
func prepareGradle(o Options, script string) (file string) {
	if !uses(script, "gradle", "gradlew", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts") {
		return ""
	}
	file = filepath.Join(cmp.Or(os.Getenv("GRADLE_USER_HOME"), guest.Home+"/.gradle"), "init.d", "ralph-tests.gradle")
	// If that fails there are no results, and the evidence says so.
	_, _ = os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, fmt.Appendf(nil, gradleInit, o.KeepGoing, gradleReports), 0o644)
	return file
}
