package child

import (
	"fmt"
	"net"
	"testing"
)

func TestAFreePortCanBeBoundButNotHandedOutAgain(t *testing.T) {
	port, err := FreePort(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if reserve(t.Context(), port) == nil {
		t.Errorf("port %d was reserved twice", port)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
}
