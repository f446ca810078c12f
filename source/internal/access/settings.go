package access

import (
	"cmp"
	"maps"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/internal/tunnel"
)

// These are the settings, as a URL's parameters. A worker knows that one names a file by the end of its name.
const (
	sshHost           = "ssh_host"
	sshPort           = "ssh_port"
	sshUser           = "ssh_user"
	sshKeyFile        = "ssh_key_file"
	sshKeyPassphrase  = "ssh_key_passphrase"
	sshHostKey        = "ssh_host_key"
	sshKnownHostsFile = "ssh_known_hosts_file"
	awsIAM            = "aws_iam"
	awsRegion         = "aws_region"
	awsRoleARN        = "aws_role_arn"
)

var settings = []string{sshHost, sshPort, sshUser, sshKeyFile, sshKeyPassphrase, sshHostKey, sshKnownHostsFile, awsIAM, awsRegion, awsRoleARN}

// passphraseVariable keeps the passphrase out of a URL, as PGPASSWORD does a password.
const passphraseVariable = "SSH_KEY_PASSPHRASE"

// A namer returns what the user calls a setting.
type namer func(setting string) string

func asParameter(setting string) string { return setting }
func asProperty(setting string) string  { return "tailrace." + strings.ReplaceAll(setting, "_", ".") }

// Definitions are the settings as a connector's properties.
var Definitions = properties.Definitions{
	{Name: asProperty(sshHost), Note: "Tailrace only. The [SSH bastion](../guides/database-access.md#ssh-bastions) through which to reach the database."},
	{Name: asProperty(sshPort), Kind: properties.Int, Default: "22"},
	{Name: asProperty(sshUser)},
	{Name: asProperty(sshKeyFile)},
	{Name: asProperty(sshKeyPassphrase), Kind: properties.Secret},
	{Name: asProperty(sshHostKey)},
	{Name: asProperty(sshKnownHostsFile)},
	{Name: asProperty(awsIAM), Kind: properties.Bool, Default: "false",
		Note: "Tailrace only. Signs in to RDS or Aurora [with IAM](../guides/database-access.md#iam-authentication)."},
	{Name: asProperty(awsRegion)},
	{Name: asProperty(awsRoleARN)},
}

// IsParameter reports whether a URL's parameter is meant for TakeParameters, even if it is misspelt.
func IsParameter(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "ssh") || strings.HasPrefix(name, "aws")
}

// TakeParameters reads the settings among a URL's parameters, and deletes them there. It opens no file.
func TakeParameters(parameters map[string]string) (Access, error) {
	r := reader{given: map[string]string{}, name: asParameter}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !IsParameter(name) {
			continue
		}
		if !slices.Contains(settings, name) { // The name is not shown, since it may be part of a password.
			return Access{}, check.Errorf("the source's URL has an unknown parameter for SSH or AWS").WithFix("it takes %s", strings.Join(settings, ", "))
		}
		r.set(name, parameters[name])
		delete(parameters, name)
	}
	a := r.read()
	if len(r.problems) > 0 {
		first := r.problems[0]
		return Access{}, check.Errorf("%s in the source's URL %s", first.setting, first.cause).WithFix("%s", first.fix)
	}
	return a, nil
}

// ReadProperties reads the settings of a connector, and opens no file. useIAM is set if another property asks for IAM
// authentication.
func ReadProperties(v properties.Values, useIAM bool) Access {
	r := reader{given: map[string]string{}, name: asProperty}
	for _, setting := range settings {
		if v.Has(asProperty(setting)) {
			r.set(setting, v.Text(asProperty(setting)))
		}
	}
	if useIAM {
		r.set(awsIAM, "true")
	}
	a := r.read()
	for _, p := range r.problems {
		v.Fail(asProperty(p.setting), "%s", p.cause).WithFix("%s", p.fix)
	}
	return a
}

// A reader turns settings into an Access, and collects their problems.
type reader struct {
	given    map[string]string
	name     namer
	problems []problem
}

type problem struct{ setting, cause, fix string }

func (r *reader) set(setting, value string) {
	if setting != sshKeyPassphrase {
		value = strings.TrimSpace(value)
	}
	r.given[setting] = value
}

func (r *reader) fail(setting, cause, fix string) {
	r.problems = append(r.problems, problem{setting, cause, fix})
}

func (r *reader) read() Access { return Access{bastion: r.readBastion(), iam: r.readIAM()} }

// rejectWithout reports the settings that have no effect without another, so that a connection which was meant to go
// through a bastion, say, is never made directly.
func (r *reader) rejectWithout(needed string, dependents ...string) {
	for _, setting := range dependents {
		if r.given[setting] != "" {
			r.fail(setting, "has no effect without "+r.name(needed), "set both, or neither")
		}
	}
}

var fingerprint = regexp.MustCompile(`^SHA256:[A-Za-z0-9+/]{43}$`)

func (r *reader) readBastion() *tunnel.Bastion {
	host, port := strings.ToLower(strings.Trim(r.given[sshHost], "[]")), cmp.Or(r.given[sshPort], "22")
	if host == "" {
		r.rejectWithout(sshHost, sshPort, sshUser, sshKeyFile, sshKeyPassphrase, sshHostKey, sshKnownHostsFile)
		return nil
	}
	if _, _, err := net.SplitHostPort(r.given[sshHost]); err == nil || strings.ContainsAny(host, "@/ ") {
		r.fail(sshHost, "holds more than a host", "the rest belongs in "+r.name(sshUser)+" and "+r.name(sshPort))
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		r.fail(sshPort, "is not a port", "a port is from 1 to 65535")
	}
	for _, setting := range []string{sshUser, sshKeyFile} {
		if r.given[setting] == "" {
			r.fail(setting, "is required with "+r.name(sshHost), "set it")
		}
	}
	hostKeys := strings.Fields(strings.ReplaceAll(r.given[sshHostKey], ",", " "))
	if slices.ContainsFunc(hostKeys, func(key string) bool { return !fingerprint.MatchString(key) }) {
		r.fail(sshHostKey, "is not a list of fingerprints", "give each as ssh-keygen -l prints it: SHA256: and 43 characters")
	} else if len(hostKeys) > 0 && r.given[sshKnownHostsFile] != "" {
		r.fail(sshHostKey, "cannot be used with "+r.name(sshKnownHostsFile), "remove one of them")
	}
	return &tunnel.Bastion{
		Address: net.JoinHostPort(host, port), User: r.given[sshUser],
		KeyFile: r.given[sshKeyFile], Passphrase: cmp.Or(r.given[sshKeyPassphrase], os.Getenv(passphraseVariable)),
		HostKeys: strings.Join(hostKeys, ","), KnownHostsFile: r.given[sshKnownHostsFile],
		Names: tunnel.Names{
			Host: r.name(sshHost), User: r.name(sshUser), KeyFile: r.name(sshKeyFile),
			Passphrase: r.name(sshKeyPassphrase) + " or " + passphraseVariable,
			HostKeys:   r.name(sshHostKey), KnownHostsFile: r.name(sshKnownHostsFile),
		},
	}
}

func (r *reader) readIAM() *iam {
	on, err := strconv.ParseBool(cmp.Or(r.given[awsIAM], "false"))
	if err != nil {
		r.fail(awsIAM, "is neither true nor false", "choose one of them")
	}
	if !on {
		r.rejectWithout(awsIAM, awsRegion, awsRoleARN)
		return nil
	}
	return &iam{region: r.given[awsRegion], roleARN: r.given[awsRoleARN], name: r.name}
}
