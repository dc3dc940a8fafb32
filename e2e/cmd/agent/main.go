// Command agent is what the pods of the kind scenarios run. It waits, or with $CRASH
// set, prints that and fails: at once, or after the duration in $CRASH_AFTER.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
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
