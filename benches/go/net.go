// The twins of src/workloads/net.

package main

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"
)

func init() {
	register("echo-64b", echo(64))
	register("echo-4k", echo(4<<10))
	register("echo-64k", echo(64<<10))
	register("socket-probe-blocked", probeBlocked(socketAlarm))
	register("socket-probe-computing", probeComputing(socketAlarm))
	register("socket-probe-backlog", probeBacklog(socketAlarm))
	register("socket-ticker", socketTicker)
}

// connect returns both ends of a new connection. Go sets TCP_NODELAY itself.
func connect(listener net.Listener) (client, server net.Conn) {
	client = must(net.Dial("tcp", listener.Addr().String()))
	client.(*net.TCPConn).SetLinger(0)
	return client, must(listener.Accept())
}

func echo(bytes int) func(params) outcome {
	return func(p params) outcome {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		clients, buffers := make([]net.Conn, p.size), make([][]byte, p.size)
		for i := range clients {
			client, server := connect(listener)
			clients[i], buffers[i] = client, make([]byte, bytes+512)
			go serveEcho(server, make([]byte, bytes+512))
		}

		tripsInAll := 2000
		if bytes > 4096 {
			tripsInAll = 400
		}
		trips := max(tripsInAll/p.size, 2)
		return laps(p.size*trips, func() uint64 {
			return inParallel(p.size, func(i int) uint64 {
				echoed := 0
				for trip := 1; trip <= trips; trip++ {
					must(clients[i].Write(buffers[i][:bytes]))
					for echoed < trip*bytes {
						echoed += must(clients[i].Read(buffers[i]))
					}
				}
				return uint64(echoed)
			})
		})
	}
}

func serveEcho(conn net.Conn, buffer []byte) {
	for {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		must(conn.Write(buffer[:n]))
	}
}

// socketAlarm wakes the probe by a byte from another process, since a goroutine
// that sent it would be as late as the probe itself.
func socketAlarm(first time.Time) func(time.Time) {
	client, server := connect(must(net.Listen("tcp", "127.0.0.1:0")))
	ticker := exec.Command(must(os.Executable()), "socket-ticker", "1", strconv.FormatInt(first.UnixNano(), 10))
	ticker.Stdout = must(client.(*net.TCPConn).File())
	must(0, ticker.Start())
	buffer := make([]byte, 4096)
	return func(time.Time) { must(server.Read(buffer)) }
}

// socketTicker writes a byte each period from the Unix time in p.size, until
// the reader has gone.
func socketTicker(p params) outcome {
	for due := time.Unix(0, int64(p.size)); ; due = due.Add(probePeriod) {
		blockThread(time.Until(due))
		must(os.Stdout.Write([]byte{1}))
	}
}
