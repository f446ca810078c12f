// Package docs holds the manual, and the tests that keep its links true.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w\- ]`)
	link        = regexp.MustCompile(`\[([^\]]*)\]\(([^)#]*)#?([^)]*)\)`)
	goName      = regexp.MustCompile("^`(?:\\w+\\.)*(\\w+)`$")
	projectPath = regexp.MustCompile("`(?:\\./)?((?:cmd|deploy|e2e|envelope|internal|schemas|sink|source)/[a-z0-9_/.-]+)`")
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// prose returns a page without its code blocks.
func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

// pages returns the Markdown files under docs/.
func pages(t *testing.T) (found []string) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			found = append(found, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func allPages(t *testing.T) []string {
	return append(pages(t), "../README.md", "../CONTRIBUTING.md", "../CHANGELOG.md")
}

func anchors(t *testing.T, page string) (found []string) {
	for _, h := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return found
}

// A link whose text is a Go name has to lead to the file that declares that name.
func TestEveryLinkLeadsToWhatItNames(t *testing.T) {
	for _, page := range allPages(t) {
		for _, l := range link.FindAllStringSubmatch(prose(t, page), -1) {
			text, path, anchor := l[1], l[2], l[3]
			if strings.Contains(path, "://") {
				continue
			}
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			_, err := os.Stat(target)
			switch name := goName.FindStringSubmatch(text); {
			case err != nil:
				t.Errorf("%s: %v", page, err)
			case anchor != "" && !slices.Contains(anchors(t, target), anchor):
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			case name != nil && name[1] != "go" && filepath.Ext(target) == ".go":
				declaration := regexp.MustCompile(`(?m)^(func (\([^)]*\) )?|type |var |\t)` + name[1] + `\b`)
				if !declaration.MatchString(read(t, target)) {
					t.Errorf("%s: %s does not declare %s", page, target, text)
				}
			}
		}
	}
}

func TestEveryPathOfTheProjectExists(t *testing.T) {
	for _, page := range allPages(t) {
		for _, path := range projectPath.FindAllStringSubmatch(prose(t, page), -1) {
			if _, err := os.Stat(filepath.Join("..", path[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	index := read(t, "README.md")
	for _, page := range pages(t) {
		if page != "README.md" && !strings.Contains(index, "]("+page+")") {
			t.Errorf("the index lacks %s", page)
		}
	}
}
