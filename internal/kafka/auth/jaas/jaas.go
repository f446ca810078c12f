// Package jaas reads Java's login configuration, from a property or a file.
// Any token of it may be part of a password, so no error quotes one.
package jaas

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Module is a login module with its options.
type Module struct {
	Class   string
	Options map[string]string
}

// Parse reads the one module of a sasl.jaas.config.
func Parse(text string) (Module, error) {
	tokens, err := scan(text)
	if err != nil {
		return Module{}, err
	}
	p := parser{tokens}
	m, err := p.module()
	if err != nil {
		return Module{}, err
	}
	if _, ok := p.take(end); !ok {
		return Module{}, check.Errorf("it goes on after the semicolon").
			WithFix("give one login module, and put quotes around a value that holds a semicolon")
	}
	return m, nil
}

// parseEntries returns the first module of each entry of a file.
func parseEntries(text string) (map[string]Module, error) {
	tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	p, entries := parser{tokens}, map[string]Module{}
	for !p.skip(end) {
		name, ok := p.take(word, quoted)
		if !ok || !p.skip('{') {
			return nil, p.lacks("the start of an entry, such as KafkaClient {")
		}
		for !p.skip('}') {
			m, err := p.module()
			if err != nil {
				return nil, err
			}
			if _, taken := entries[name]; !taken {
				entries[name] = m
			}
		}
		if !p.skip(';') {
			return nil, p.lacks("the semicolon after a closing brace")
		}
	}
	return entries, nil
}

// parser holds the remaining tokens. It is never asked for a token after the end.
type parser struct{ tokens []token }

const optionSyntax = `write each option as name="value"`

func (p *parser) module() (Module, error) {
	class, ok := p.take(word)
	if !ok {
		return Module{}, p.lacks("the class of a login module")
	}
	if flag, _ := p.take(word); !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(flag)) {
		return Module{}, p.lacks("the word required after the module's class")
	}
	m := Module{Class: class, Options: map[string]string{}}
	for !p.skip(';') {
		name, ok := p.take(word, quoted)
		if !ok {
			return Module{}, p.lacks("the semicolon that ends a module, or quotes around a value")
		}
		if !p.skip('=') {
			return Module{}, check.WithFix(p.lacks("an equals sign"), optionSyntax)
		}
		if m.Options[name], ok = p.take(word, quoted); !ok {
			return Module{}, check.WithFix(p.lacks("a value"), optionSyntax)
		}
	}
	return m, nil
}

// take consumes the next token if it is of one of the kinds.
func (p *parser) take(kinds ...byte) (text string, ok bool) {
	next := p.tokens[0]
	if !slices.Contains(kinds, next.kind) {
		return "", false
	}
	p.tokens = p.tokens[1:]
	return next.text, true
}

func (p *parser) skip(kind byte) bool {
	_, ok := p.take(kind)
	return ok
}

func (p *parser) lacks(what string) error {
	return fmt.Errorf("line %d lacks %s", p.tokens[0].line, what)
}
