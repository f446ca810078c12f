package peer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

// Host stands for another machine. It is a network namespace behind a veth, and ends with this process.
type Host struct {
	// IP is the host's address, and localIP is the one at which it sees this machine.
	IP, localIP string
	// link names the veth on both sides.
	link string
	work chan func()
}

// StartHost makes a Host whose round trip is longer than the veth's own by a delay. It needs root, and iproute2.
func StartHost(ctx context.Context, delay time.Duration) (*Host, error) {
	// RFC 2544 sets 198.18.0.0/15 aside for benchmarks.
	network := rand.IntN(1 << 14)
	address := func(host int) string { return fmt.Sprintf("198.18.%d.%d", network>>6, (network&63)<<2+host) }
	h := &Host{localIP: address(1), IP: address(2), link: fmt.Sprint("tailrace", network), work: make(chan func())}
	go func() {
		runtime.LockOSThread() // A namespace belongs to a thread, and to the processes which that starts.
		for work := range h.work {
			work()
		}
	}()
	var thread int
	err := h.Run(func() error {
		thread = unix.Gettid()
		return unix.Unshare(unix.CLONE_NEWNET)
	})
	if err != nil {
		return nil, fmt.Errorf("make a network namespace, which needs root: %w", err)
	}
	err = ip(ctx, "link add "+h.link+" type veth peer name "+h.link+" netns "+strconv.Itoa(thread),
		"address add "+h.localIP+"/30 dev "+h.link, "link set "+h.link+" up")
	if err == nil {
		err = h.Run(func() error {
			return ip(ctx, "address add "+h.IP+"/30 dev "+h.link, "link set "+h.link+" up", "link set lo up")
		})
	}
	if err == nil && delay > 0 {
		err = h.delayInbound(ctx, delay)
	}
	return h, err
}

// Run calls a function on the host. The programs that the function starts run there.
func (h *Host) Run(function func() error) error {
	result := make(chan error)
	h.work <- func() { result <- function() }
	return <-result
}

func ip(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if err := toolcache.Run(ctx, "ip", strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

// delayInbound routes the packets to the host through a pair of TUN devices, and holds them in between. That works on a
// kernel without netem. The host's own packets stay on the veth, so the relay handles little more than acknowledgements,
// and takes little CPU from what is measured.
func (h *Host) delayInbound(ctx context.Context, delay time.Duration) error {
	var from, to *os.File
	open := func(device **os.File, address string) (err error) {
		name := h.link + "d"
		if *device, err = openTUN(name); err != nil {
			return err
		}
		// The two directions take different routes, which a strict filter of reverse paths would forbid.
		loosen := func(link string) error {
			return os.WriteFile("/proc/sys/net/ipv4/conf/"+link+"/rp_filter", []byte("2"), 0)
		}
		return errors.Join(ip(ctx, "address add "+address+"/32 dev "+name, "link set "+name+" txqueuelen 10000 up"), loosen(name), loosen(h.link))
	}
	if err := errors.Join(open(&from, h.localIP), h.Run(func() error { return open(&to, h.IP) })); err != nil {
		return err
	}
	go relay(from, to, delay)
	return ip(ctx, "route add "+h.IP+"/32 dev "+h.link+"d")
}

func openTUN(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/net/tun: %w", err)
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	return os.NewFile(uintptr(fd), name), unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
}

// relay writes each packet a delay after it has read it. Like a network, it drops a packet that it cannot deliver.
func relay(from, to *os.File, delay time.Duration) {
	type packet struct {
		bytes []byte
		due   time.Time
	}
	queue := make(chan packet, 10_000)
	defer close(queue)
	go func() {
		for p := range queue {
			for wait := time.Until(p.due); wait > 0; wait = time.Until(p.due) {
				_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(wait))), nil) // Go's timers can be a millisecond late.
			}
			_, _ = to.Write(p.bytes)
		}
	}()
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		queue <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
	}
}
