// Package hashing replaces the values of the columns in --hash-columns with keyed hashes. A source applies it as soon
// as it has read a row, so that no later part of a mirror sees a clear value.
package hashing

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"os"
	"sync"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// A key has at least minKeyBytes, so that it cannot be guessed, and at most maxKeyBytes.
const minKeyBytes, maxKeyBytes = 16, 4096

const makeKey = "make one with openssl rand -hex 32 > FILE"

// A Key hashes values with HMAC-SHA-256. It is safe for concurrent use.
type Key struct {
	// id tells the key from another, and reveals nothing of it.
	id   string
	macs sync.Pool
}

// ReadKey reads a key from a file. White space around the key, and a byte-order mark, are not part of it.
func ReadKey(path string) (*Key, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxKeyBytes) {
		return nil, check.Errorf("the hash key %s is not a file of at most %d bytes", path, maxKeyBytes).WithFix(makeKey)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, check.Errorf("read the hash key: %w", err).WithFix("correct --hash-key-file, or for a new key, " + makeKey)
	}
	secret := bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff")))
	switch {
	case bytes.HasPrefix(secret, []byte{0xff, 0xfe}) || bytes.HasPrefix(secret, []byte{0xfe, 0xff}):
		return nil, check.Errorf("the hash key in %s is saved as UTF-16", path).WithFix("save the file as UTF-8")
	case len(secret) < minKeyBytes:
		return nil, check.Errorf("the hash key in %s has fewer than %d bytes, so it could be guessed", path, minKeyBytes).WithFix(makeKey)
	}
	return NewKey(secret), nil
}

// NewKey returns the Key of a secret.
func NewKey(secret []byte) *Key {
	k := &Key{macs: sync.Pool{New: func() any { return hmac.New(sha256.New, secret) }}}
	k.id = string(k.Hash([]byte("\x00the key's ID"))[:8])
	return k
}

// Hash returns the hash of a value's text, as 64 hexadecimal digits in a new slice.
func (k *Key) Hash(text []byte) []byte {
	mac := k.macs.Get().(hash.Hash)
	defer k.macs.Put(mac)
	mac.Reset()
	mac.Write(text)
	return hex.AppendEncode(nil, mac.Sum(make([]byte, 0, sha256.Size)))
}

// Column returns a column as it is when its values are hashed. The new type names the key and the column's own type,
// so a change of either is a change of type, which leads to a re-snapshot.
func (k *Key) Column(c envelope.Column) envelope.Column {
	c.Type = envelope.Type{Kind: envelope.Text, Native: "hash of " + c.Type.Native, HashKey: k.id}
	c.Hints = envelope.Hints{Required: c.Hints.Required}
	if c.Fill != nil {
		c.Fill = new(string(k.Hash([]byte(*c.Fill))))
	}
	return c
}

// Row hashes, in place, the values of a row's hashed columns. NULL stays NULL.
func (k *Key) Row(columns []envelope.Column, row envelope.Row) {
	for i := range row {
		if row[i].State == envelope.Present && columns[i].Type.IsHashed() {
			row[i].Text = k.Hash(row[i].Text)
		}
	}
}
