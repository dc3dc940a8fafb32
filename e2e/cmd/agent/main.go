// Command agent is what the pods of the kind scenarios run. It waits, or with $CRASH
// set, prints that and fails: at once, or after the duration in $CRASH_AFTER.
// With $LISTEN set it serves HTTP there, and answers each request with $STATUS and $REPLY.
// With $BLOCK set it drops all traffic to that address while it runs, with the `ip` of the node at /host.
// Given any argument, it succeeds at once.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	if address := os.Getenv("LISTEN"); address != "" {
		go serve(address)
	}
	if address := os.Getenv("BLOCK"); address != "" {
		route("replace", address)
		defer route("delete", address)
	}
	message := os.Getenv("CRASH")
	if message == "" {
		<-stop
		return
	}
	fmt.Println("starting")
	delay, _ := time.ParseDuration(os.Getenv("CRASH_AFTER")) // Without one, it is zero.
	select {
	case <-stop:
	case <-time.After(delay):
		fmt.Println(message)
		os.Exit(2)
	}
}

func route(verb, address string) {
	ip := &exec.Cmd{Path: "/sbin/ip", Args: []string{"ip", "route", verb, "blackhole", address}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Chroot: "/host"}}
	if out, err := ip.CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
}

func serve(address string) {
	status, err := strconv.Atoi(os.Getenv("STATUS"))
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: address, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		rw.WriteHeader(status)
		fmt.Fprint(rw, os.Getenv("REPLY"))
	})}
	log.Fatal(server.ListenAndServe())
}
