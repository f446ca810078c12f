package peer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// Some POMs name repositories of their own. Only Maven's default one is used.
const mavenSettings = `<settings><mirrors><mirror>
  <id>only-central</id><mirrorOf>*,!central</mirrorOf><url>http://127.0.0.1/</url><blocked>true</blocked>
</mirror></mirrors></settings>`

// jars returns a folder with artifacts, each group:name:version, and all that they need,
// but for a group:name that follows one after a space.
func jars(ctx context.Context, name string, artifacts ...string) (string, error) {
	var pom strings.Builder
	pom.WriteString("<project><modelVersion>4.0.0</modelVersion><groupId>tailrace</groupId><artifactId>peer</artifactId><version>1</version><dependencies>")
	for _, artifact := range artifacts {
		artifact, without, _ := strings.Cut(artifact, " ")
		parts := strings.Split(artifact, ":")
		fmt.Fprintf(&pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>", parts[0], parts[1], parts[2])
		if group, name, excludes := strings.Cut(without, ":"); excludes {
			fmt.Fprintf(&pom, "<exclusions><exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion></exclusions>", group, name)
		}
		pom.WriteString("</dependency>")
	}
	pom.WriteString("</dependencies></project>")

	dir, err := toolcache.Ensure(ctx, pinned(name, pom.String()), func(dir string) error {
		pomPath, settingsPath := filepath.Join(dir, "pom.xml"), filepath.Join(dir, "settings.xml")
		err := errors.Join(os.MkdirAll(dir, 0o755),
			os.WriteFile(pomPath, []byte(pom.String()), 0o644), os.WriteFile(settingsPath, []byte(mavenSettings), 0o644))
		if err != nil {
			return err
		}
		return toolcache.Run(ctx, "mvn", "--batch-mode", "--quiet", "--global-settings", settingsPath, "--file", pomPath,
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory="+filepath.Join(dir, "lib"))
	})
	return filepath.Join(dir, "lib"), err
}

func javaArgs(lib string, args ...string) []string {
	return slices.Concat(JVMOptions, []string{"-Djava.net.preferIPv4Stack=true", "-cp", lib + "/*"}, args)
}

// JVMOptions make every Java server quick to start, and small. A benchmark replaces them.
var JVMOptions = []string{"-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}
