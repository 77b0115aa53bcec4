package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// The server that src/workloads/http puts under load. It prints its address,
// and serves until its stdin closes.
func init() {
	register("http-server", func(params) outcome {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		go http.Serve(listener, routes())
		fmt.Println(listener.Addr())
		must(io.Copy(io.Discard, os.Stdin))
		return newOutcome(0)
	})
}

func routes() *http.ServeMux {
	const (
		greeting  = "Hello, World!"
		slow      = 20 * time.Millisecond
		slowEvery = 100
	)
	// A type that is given spares the server from sniffing the body.
	plain, typed := []string{"text/plain; charset=utf-8"}, []string{"application/json"}
	greet := func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = plain
		io.WriteString(w, greeting)
	}
	var requests atomic.Uint32
	work := lasting(slow)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /text", greet)
	mux.HandleFunc("GET /json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = typed
		w.Write(must(json.Marshal(struct {
			Message string `json:"message"`
		}{greeting})))
	})
	mux.HandleFunc("GET /sometimes-block", func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%slowEvery == 0 {
			blockThread(slow)
		}
		greet(w, r)
	})
	mux.HandleFunc("GET /compute", func(w http.ResponseWriter, r *http.Request) {
		work.run()
		greet(w, r)
	})
	return mux
}
