package bench

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// emptyImage has no files. As ralph's host image does, the others use this machine's programs.
const emptyImage = "ralph-bench-empty"

func systemFolders() []string {
	return slices.DeleteFunc([]string{"/usr", "/bin", "/lib", "/lib64"}, func(dir string) bool {
		_, err := os.Stat(dir)
		return err != nil
	})
}

func needEmptyImage(b *testing.B, p *testutil.Project) {
	b.Helper()
	sandboxtest.Require(b, "docker")
	testutil.Need(b, "docker")
	const emptyArchive = 1024
	cmd := exec.Command("docker", "import", "--change", `ENTRYPOINT ["sh", "-c", "trap exit TERM; sleep infinity & wait"]`, "-", emptyImage)
	cmd.Stdin = bytes.NewReader(make([]byte, emptyArchive))
	mustRun(b, p, cmd)
	b.Cleanup(func() { mustRun(b, p, exec.Command("docker", "rmi", emptyImage)) })
}

// dockerRun runs a script on the user's checkout. It has no network, which would take Docker longer to set up.
func dockerRun(b *testing.B, p *testutil.Project, script string) {
	b.Helper()
	args := []string{"run", "--rm", "--network=none", "--volume", p.Dir + ":/workspace", "--workdir=/workspace", "--entrypoint=sh"}
	for _, dir := range systemFolders() {
		args = append(args, "--volume", dir+":"+dir+":ro")
	}
	mustRun(b, p, exec.Command("docker", append(args, emptyImage, "-c", script)...))
}

// oneDockerRun is the time of a container that does nothing.
func oneDockerRun(b *testing.B, p *testutil.Project) time.Duration {
	b.Helper()
	needEmptyImage(b, p)
	return medianOf(9, func() time.Duration {
		began := time.Now()
		dockerRun(b, p, "true")
		return time.Since(began)
	})
}

// bareLoop is the least that does the job: `docker run`, and a commit.
func bareLoop(b *testing.B, p *testutil.Project) {
	for range iterations {
		dockerRun(b, p, standIn)
		p.Commit()
	}
}

// sandcastleLoop takes its quickest way, which is to work in the user's checkout. There the agent must commit.
const sandcastleLoop = `
const [dist, sandbox, iterations, script, imageName, ...folders] = process.argv.slice(1);
const { run } = await import(dist + "/index.js");
const provider = (await import(dist + "/sandboxes/" + sandbox + ".js"))[sandbox];
const mounts = folders.map((path) => ({ hostPath: path, sandboxPath: path, readonly: true }));
const options = sandbox == "docker" ? { imageName, mounts, network: "none", selinuxLabel: false, env: { HOME: "/" } } : {};
const agent = {
  name: "stand-in", env: {}, captureSessions: false, parseStreamLine: () => [],
  buildPrintCommand: () => ({ command: script + "; git add -A && git commit -qm Task" }),
};
for (let i = 0; i < iterations; i++) {
  await run({ agent, sandbox: provider(options), prompt: "Task " + i, branchStrategy: { type: "head" } });
}`

func sandcastleOn(sandbox string) func(*testing.B, *testutil.Project) {
	return func(b *testing.B, p *testutil.Project) {
		testutil.Need(b, "sandcastle")
		program, _ := exec.LookPath("sandcastle")
		program, _ = filepath.EvalSymlinks(program)
		p.Write(".git/info/exclude", ".sandcastle\n")
		args := []string{"--input-type=module", "--eval", sandcastleLoop, filepath.Dir(program), sandbox, strconv.Itoa(iterations), standIn, emptyImage}
		mustRun(b, p, exec.Command("node", append(args, systemFolders()...)...))
	}
}
