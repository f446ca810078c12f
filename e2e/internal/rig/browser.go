package rig

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

// Browser is Chromium, for one test. Its selectors are XPath.
type Browser struct {
	t        testing.TB
	chromium *peer.Chromium
}

// NewBrowser starts one.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	chromium, err := peer.StartChromium(context.Background())
	must(t, err)
	t.Cleanup(func() { must(t, chromium.Stop()) })
	return &Browser{t, chromium}
}

type parameters = map[string]any

func (b *Browser) post(path string, given parameters, value any) error {
	return b.chromium.Command(b.t.Context(), http.MethodPost, path, given, value)
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	must(b.t, b.post("/url", parameters{"url": url}, nil))
}

// act is tried again, since the page may not have the element yet, or may just have replaced it.
func (b *Browser) act(selector, action string, given parameters) {
	b.t.Helper()
	Eventually(b.t, func() error {
		var element map[string]string
		err := b.post("/element", parameters{"using": "xpath", "value": selector}, &element)
		for _, id := range element {
			err = b.post("/element/"+id+"/"+action, given, nil)
		}
		return err
	})
}

// Click clicks as a user would.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.act(selector, "click", parameters{})
}

// Press clicks the first button or link with a label.
func (b *Browser) Press(label string) {
	b.t.Helper()
	b.Click(fmt.Sprintf(`//*[self::button or self::a][.="%s" or b="%[1]s"]`, label))
}

// Fill types into the fields that have the given names.
func (b *Browser) Fill(fields map[string]string) {
	b.t.Helper()
	for name, value := range fields {
		b.Type(`//input[@name="`+name+`"]`, value)
	}
}

// Type replaces what a field holds.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.act(selector, "clear", parameters{})
	b.act(selector, "value", parameters{"text": text})
}

// Confirm accepts the question that is open, and returns it.
func (b *Browser) Confirm() (question string) {
	b.t.Helper()
	must(b.t, b.chromium.Command(b.t.Context(), http.MethodGet, "/alert/text", nil, &question))
	must(b.t, b.post("/alert/accept", parameters{}, nil))
	return question
}

// Eval returns the value of an expression, as text.
func (b *Browser) Eval(expression string) (value string) {
	b.t.Helper()
	Eventually(b.t, func() error { // a page that is being left has none
		return b.post("/execute/sync", parameters{"script": "return String(" + expression + ")", "args": []any{}}, &value)
	})
	return value
}

// AwaitText waits for the page to show the given phrases, whatever the space between their words.
func (b *Browser) AwaitText(phrases ...string) {
	b.t.Helper()
	Eventually(b.t, func() error {
		text := strings.Join(strings.Fields(b.Eval("document.body.innerText")), " ")
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				return fmt.Errorf("the page lacks %q: %s", phrase, text)
			}
		}
		return nil
	})
}

// Complaints returns the errors and warnings of the console since the last call.
func (b *Browser) Complaints() (messages []string) {
	b.t.Helper()
	var entries []struct{ Message string }
	must(b.t, b.post("/se/log", parameters{"type": "browser"}, &entries))
	for _, entry := range entries {
		messages = append(messages, entry.Message)
	}
	return messages
}

// Screenshot saves the window as a PNG.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	var image []byte
	must(b.t, b.chromium.Command(b.t.Context(), http.MethodGet, "/screenshot", nil, &image))
	must(b.t, os.WriteFile(path, image, 0o600))
}
