//go:build runtime && linux

package runtime

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const imageVersion = "v1.2.3-test"

// built is kept for all tests, in the temporary folder that TestMain removes.
var built *image

// weirImage builds the Dockerfile as it is, from the checkout, under its .dockerignore.
//
// No registry is asked, so the two base images are stood in for. In place of golang's,
// the build borrows the installed Go, its caches and /usr. In place of the distroless
// one it gets that image's PATH, working folder and user database, and no program.
// The stand-in lacks the certificates and time zones, and names no user, so the
// user that the tests see is the Dockerfile's own.
func weirImage(t *testing.T) image {
	t.Helper()
	if built != nil {
		return *built
	}
	store, err := os.MkdirTemp("", "images")
	must(t, err)
	writeFiles(t, store, map[string]string{
		"policy.json":     `{"default": [{"type": "insecureAcceptAnything"}]}`, // local images have no signatures
		"registries.conf": `unqualified-search-registries = ["docker.io"]`,
		// buildah asks for netavark even though the build makes no network.
		"containers.conf": fmt.Sprintf("engine.helper_binaries_dir = [%q, '/usr/lib/podman', '/usr/libexec/podman']\nnetwork.network_config_dir = %q\n",
			filepath.Join(testenv.Root(), ".tools", "bin"), store+"/networks"),
	})
	buildah := func(command string, args ...string) string {
		t.Helper()
		flags := []string{"--root", store + "/root", "--runroot", store + "/run", "--storage-driver", "vfs", "--registries-conf", store + "/registries.conf", command}
		if command == "from" || command == "commit" || command == "build" {
			flags = append(flags, "--signature-policy", store+"/policy.json")
		}
		cmd := exec.Command(testenv.Program(t, "buildah"), append(flags, args...)...)
		cmd.Env = append(os.Environ(), "CONTAINERS_CONF="+store+"/containers.conf")
		return output(t, cmd)
	}
	standIn := func(name, root string, settings ...string) {
		t.Helper()
		draft := buildah("from", "scratch")
		buildah("copy", draft, root, "/")
		buildah("config", append(settings, draft)...)
		buildah("commit", "--rm", draft, name)
	}

	// The tag follows go.mod, so the build fails if the Dockerfile names another Go.
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(testenv.ReadFile(t, "go.mod"))[1]
	goPaths := strings.Split(output(t, exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")), "\n")
	golang := systemRoot(t)
	must(t, os.Mkdir(golang+"/tmp", 0o777))
	standIn("docker.io/library/golang:"+goVersion, golang,
		"--env", "PATH="+goPaths[0]+"/bin:/usr/bin", "--env", "GOMODCACHE=/go/pkg/mod", "--env", "GOCACHE=/go/cache",
		"--env", "GOTOOLCHAIN=local", "--env", "GOPROXY=off")

	distroless := t.TempDir()
	writeFiles(t, distroless, map[string]string{
		"etc/passwd": "root:x:0:0:root:/root:/sbin/nologin\nnonroot:x:65532:65532:nonroot:/home/nonroot:/sbin/nologin\n",
		"etc/group":  "root:x:0:\nnonroot:x:65532:\n",
	})
	for _, dir := range []string{"bin", "home/nonroot", "run", "tmp"} {
		must(t, os.MkdirAll(filepath.Join(distroless, dir), 0o755))
	}
	standIn("gcr.io/distroless/static-debian12:nonroot", distroless, "--env", defaultPath, "--workingdir", "/home/nonroot")

	buildah("build", "--pull=never", "--isolation", "chroot", "--network", "host", "--build-arg", "VERSION="+imageVersion, "--tag", "weir",
		// buildah's defaults are higher than many systems allow.
		"--ulimit", "nofile=4096:4096", "--ulimit", "nproc=4096:4096",
		"--volume", "/usr:/usr:ro", "--volume", goPaths[0]+":"+goPaths[0]+":ro",
		"--volume", goPaths[1]+":/go/pkg/mod:ro", "--volume", goPaths[2]+":/go/cache",
		testenv.Root())
	config := decode[struct{ OCIv1 struct{ Config image } }](t, buildah("inspect", "--type", "image", "weir")).OCIv1.Config
	config.root = buildah("mount", buildah("from", "--pull=never", "weir"))
	built = &config
	return config
}
