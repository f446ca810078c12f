package iceberg

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/rename"
)

// CheckNames fails if the rules would rename a changelog or make two names collide, or if the catalog has another's
// table under the name of a new changelog. It writes nothing.
func (t Target) CheckNames(ctx context.Context, rules rename.Rules, tables []*envelope.Table) error {
	r, log, err := t.findLog(ctx)
	if err != nil {
		return err
	}
	state, logID := new(State), ""
	if log != nil {
		if state, err = readState(ctx, r.files, log.Properties()[stateProperty]); err != nil {
			return err
		}
		logID = log.TableUUID().String()
	}
	for _, c := range state.Changelogs {
		c.combine(rules)
	}
	added := newChangelogs(rules, tables, state.Changelogs)
	problems := []error{checkUnmoved(rules, state.Changelogs), checkCollisions(state.Changelogs, added)}
	for _, c := range added {
		found, err := r.catalog.load(ctx, c.Name)
		if err != nil {
			return err
		}
		if found != nil && (logID == "" || found.Properties()[mirrorProperty] != logID) {
			problems = append(problems, t.errTaken(c, found))
		}
	}
	return errors.Join(problems...)
}

// errTaken says that the catalog has a table under a changelog's name which is not this mirror's.
func (t Target) errTaken(c *Changelog, found *version) error {
	if err := checkFormat(c.Name, found); err != nil {
		return err
	}
	return check.Errorf("the target already has a table %s that belongs to a meta log other than %s", c.Name, t.logName()).
		WithFix("check log= in the target, or give %s.%s another name with --rename, or leave it out", c.Schema, c.Table)
}

// checkUnmoved fails if the rules give a table another name than the one from which its changelog was named. A catalog
// of folders cannot rename a table, and the changelog's readers would lose it in any catalog.
func checkUnmoved(rules rename.Rules, changelogs []*Changelog) (err error) {
	for _, c := range changelogs {
		if wanted := wantedName(rules, c.Schema, c.Table); wanted != c.wanted() {
			err = errors.Join(err, check.Errorf("table %s.%s would now be named %s, but its changelog %s exists and cannot be renamed", c.Schema, c.Table, wanted, c.Name).
				WithFix("keep its name with the rule %s.%s=%s in --rename, or start a new mirror", c.Schema, c.Table, c.wanted()))
		}
	}
	return err
}

// checkCollisions fails for each collision that a rule causes. Tables that collide under their own names get numbers.
func checkCollisions(existing, added []*Changelog) (err error) {
	all := slices.Concat(existing, added)
	for _, c := range added {
		if c.hasUsualNames() {
			continue
		}
		at := slices.IndexFunc(all, func(o *Changelog) bool {
			collides := o != c && (o.occupies(c.wanted()) || o.occupies(usualName(c.wanted())))
			return (collides && (c.Renamed != Name{} || o.Renamed != Name{})) || c.wanted().equalFold(o.Combined)
		})
		if at >= 0 {
			err = errors.Join(err, errCollision(c, all[at], c.wanted()))
		}
	}
	for _, u := range unionsOf(all, func(*Changelog) bool { return true }) {
		if at := slices.IndexFunc(all, func(o *Changelog) bool { return o.occupies(u.Name) }); at >= 0 {
			err = errors.Join(err, errCollision(u.Shards[0], all[at], u.Name))
		}
	}
	return err
}

func errCollision(a, b *Changelog, name Name) error {
	return check.Errorf("the names of tables %s.%s and %s.%s collide at %s", a.Schema, a.Table, b.Schema, b.Table, name).
		WithFix("give one of them another name with --rename")
}
