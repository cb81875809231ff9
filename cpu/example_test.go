package cpu_test

import (
	"fmt"

	"github.com/computing-unit-exporter/computing-unit-exporter/cpu"
)

func ExampleParse() {
	fmt.Println(cpu.Parse("700m"))
	fmt.Println(cpu.Parse("-1"))
	// Output:
	// 0.7 <nil>
	// 0 quantity is negative
}

func ExampleParsePool() {
	pool, err := cpu.ParsePool([]byte(`{"spec": {"limits": {"cpu": 8}}, "status": {"resources": {"cpu": "1750m"}}}`))
	if err != nil {
		panic(err)
	}
	if limit, limited := pool.Limits["cpu"]; limited {
		fmt.Println(pool.Used["cpu"], "of", limit)
	}
	// Output: 1.75 of 8
}
