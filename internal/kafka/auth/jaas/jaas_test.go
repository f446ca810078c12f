package jaas

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOptionsAreReadAsJavaReadsThem(t *testing.T) {
	type options = map[string]string
	for text, want := range map[string]options{
		`a.B required;`: {},
		"\uFEFF a.B REQUIRED\r\n user = \"x\"\r\n pass=y_1-$ ;\r\n":          {"user": "x", "pass": "y_1-$"},
		`a.B optional p="a;b='c' // d /* e" q='"' r="";`:                     {"p": "a;b='c' // d /* e", "q": `"`, "r": ""},
		`a.B required p="\"\\\n\t\101\477\qé\é";`:                            {"p": "\"\\\n\tA'7qéé"},
		"/* x=\"\n */ a.B required // p=1\n oauth.client.id=\"${a}\"; // on": {"oauth.client.id": "${a}"},
	} {
		if m, err := Parse(text); err != nil || m.Class != "a.B" || !maps.Equal(m.Options, want) {
			t.Errorf("%q gives %q, %v", text, m, err)
		}
	}
}

func TestMistakesAreNamedWithoutQuoting(t *testing.T) {
	for text, want := range map[string]string{
		``:                                   "the class",
		`"hunter"`:                           "the class",
		`a.B p="hunter";`:                    "the word required",
		`a.B required p="hunter"`:            "the semicolon",
		`a.B required p=hunter/2;`:           "quotes around a value",
		`a.B required p=a hunter;`:           "an equals sign",
		`a.B required hunter=;`:              "a value",
		"a.B required\n\np=\"hunter\nq\";":   "line 3 has a quote",
		`a.B required p=hunter!;`:            "a sign outside quotes",
		`a.B required p=a;hunter;`:           "after the semicolon",
		`a.B required; hunter.Two required;`: "one login module",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestFileIsFoundByTheJVMsOptions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b.conf")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	variables := []string{"KAFKA_OPTS", "JAVA_TOOL_OPTIONS", "JAVA_OPTS", "EXTRA_ARGS"}
	for _, variable := range variables {
		t.Setenv(variable, "")
	}
	if _, found, err := FromFile("KafkaClient"); found || err != nil {
		t.Errorf("with no file named: %v, %v", found, err)
	}
	write("\uFEFFOther { x.Y required; };\r\nKafkaClient {\r\n a.B required p=\"${pass}${unset}\";\r\n c.D optional;\r\n};\r\n")
	for i, prefix := range []string{"", "=", "file:", "file://"} {
		t.Setenv(variables[i], `-Xmx1g -Dpass='p w' -Djava.security.auth.login.config="`+prefix+path+`" -Dz=1`)
		if m, found, err := FromFile("KafkaClient"); !found || m.Class != "a.B" || m.Options["p"] != "p w${unset}" {
			t.Errorf("%s: %v, %v", variables[i], m, err)
		}
		t.Setenv(variables[i], "")
	}
	t.Setenv("KAFKA_OPTS", "'-Djava.security.auth.login.config="+path+"'")
	if _, found, err := FromFile("Absent"); found || err != nil {
		t.Errorf("an absent entry: %v, %v", found, err)
	}
	write("KafkaClient {\n a.B required;\n}")
	if _, _, err := FromFile("KafkaClient"); err == nil || !strings.Contains(err.Error(), path+": line 3 lacks the semicolon") {
		t.Error(err)
	}
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+filepath.Dir(path)+"/absent")
	if _, _, err := FromFile("KafkaClient"); err == nil {
		t.Error("an absent file is skipped")
	}
}

func FuzzAnyValueCanBeQuoted(f *testing.F) {
	f.Add(`K { a.B required p="\1\"" /* c */; };`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Parse(text)
		_, _ = parseEntries(text)
		m, err := Parse(`a.B required p="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text) + `";`)
		if err != nil || m.Options["p"] != text {
			t.Errorf("got %q, %v", m.Options["p"], err)
		}
	})
}
