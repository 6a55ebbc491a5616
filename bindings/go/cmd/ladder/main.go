// Ladder times square matrix products in plain Go, Gonum, OpenBLAS and flopwise, all in one element
// type, and verifies each. Its output is for the command to chart:
//
//	go run ./cmd/ladder > ladder.json
//	flopwise bench --from ladder.json --report ladder.html
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"flopwise"
	"flopwise/gonumblas"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/mat"
)

var (
	double  = flag.Bool("double", false, "multiply float64, and not float32")
	largest = flag.Int("largest", 4096, "the side of the last product")
	longest = flag.Duration("longest", time.Second, "drop a way once a product would take longer")
	only    = flag.String("devices", "", "as in cpu,cuda:0; by default, all but reference")
)

type point struct {
	Size       int     `json:"size"`
	Seconds    float64 `json:"seconds"`
	Spread     float64 `json:"spread"`
	Mismatched float64 `json:"mismatched"`
}

type series struct {
	Device    string  `json:"device"`
	Method    string  `json:"method"`
	Transfers bool    `json:"transfers"`
	Points    []point `json:"points"`
	Note      string  `json:"note"`
}

type product[T flopwise.Float] struct {
	n       int
	a, b, c []T
}

// A rung times one way, and leaves its answer in c.
type rung[T flopwise.Float] struct {
	series
	measure func(product[T]) (point, error)
}

func timed(call func() error) (point, error) {
	var samples []float64
	for start := time.Now(); len(samples) < 4 || time.Since(start) < 50*time.Millisecond; {
		before := time.Now()
		if err := call(); err != nil {
			return point{}, err
		}
		samples = append(samples, time.Since(before).Seconds())
	}
	samples = samples[1:] // The first call warms up.
	slices.Sort(samples)
	median := samples[len(samples)/2]
	return point{Seconds: median, Spread: (samples[3*len(samples)/4] - samples[len(samples)/4]) / median}, nil
}

func inGo[T flopwise.Float](name string, multiply func(n int, a, b, c []T)) rung[T] {
	return rung[T]{series{Device: "Go", Method: name}, func(p product[T]) (point, error) {
		return timed(func() error { multiply(p.n, p.a, p.b, p.c); return nil })
	}}
}

// inGonum takes float64 through mat.Dense.Mul.
func inGonum[T flopwise.Float](impl interface {
	blas.Float32
	blas.Float64
}) func(n int, a, b, c []T) {
	return func(n int, a, b, c []T) {
		if a, ok := any(a).([]float32); ok {
			impl.Sgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, any(b).([]float32), n, 0, any(c).([]float32), n)
			return
		}
		blas64.Use(impl)
		dense := func(values []T) *mat.Dense { return mat.NewDense(n, n, any(values).([]float64)) }
		dense(c).Mul(dense(a), dense(b))
	}
}

func resident[T flopwise.Float](device, name string, method flopwise.Method) rung[T] {
	return rung[T]{series{Device: device, Method: name}, func(p product[T]) (point, error) {
		var arrays []*flopwise.Array[T]
		for _, values := range [][]T{p.a, p.b, p.c} {
			array, err := flopwise.Upload(device, values, p.n, p.n)
			if err != nil {
				return point{}, err
			}
			defer array.Close()
			arrays = append(arrays, array)
		}
		result, err := timed(func() error {
			return flopwise.MatMul(context.Background(), arrays[0], arrays[1], arrays[2], flopwise.OnDevice(device), flopwise.WithMethod(method))
		})
		return result, errors.Join(err, arrays[2].Download(p.c))
	}}
}

func rungs[T flopwise.Float](devices []flopwise.Device) []rung[T] {
	onCPU := gonumblas.Implementation{Options: []flopwise.Option{flopwise.OnDevice("cpu")}}
	all := []rung[T]{
		inGo("naive", naive[T]), inGo("transposed", transposed[T]), inGo("parallel", parallel[T]),
		inGo("Gonum", inGonum[T](gonum.Implementation{})), inGo("Gonum on flopwise's cpu", inGonum[T](onCPU)),
	}
	if multiply := openBLAS[T](); multiply != nil {
		all = append(all, inGo("OpenBLAS", multiply))
	}
	for _, device := range devices {
		all = append(all, resident[T](device.ID, "naive", flopwise.Naive), resident[T](device.ID, "transposed", flopwise.Transposed),
			resident[T](device.ID, "tiled", flopwise.Tiled), resident[T](device.ID, "vendor", flopwise.Vendor))
	}
	return all
}

// mismatched is the share of a sample of c that is far from the float64 sum.
func (p product[T]) mismatched() float64 {
	const samples = 64
	wrong := 0.0
	for range samples {
		i, j, sum := rand.IntN(p.n), rand.IntN(p.n), 0.0
		for k := range p.n {
			sum += float64(p.a[i*p.n+k]) * float64(p.b[k*p.n+j])
		}
		if !(math.Abs(float64(p.c[i*p.n+j])-sum) <= 1e-4*sum) {
			wrong++
		}
	}
	return wrong / samples
}

func climb[T flopwise.Float](devices []flopwise.Device) (all []series) {
	ladder := rungs[T](devices)
	for n := 32; n <= *largest; n *= 2 {
		p := product[T]{n, make([]T, n*n), make([]T, n*n), make([]T, n*n)}
		for i := range p.a {
			p.a[i], p.b[i] = T(rand.Float32()), T(rand.Float32())
		}
		for i := range ladder {
			r := &ladder[i]
			if r.Note != "" || (len(r.Points) > 0 && 8*r.Points[len(r.Points)-1].Seconds > longest.Seconds()) {
				continue
			}
			clear(p.c)
			if result, err := r.measure(p); err != nil {
				r.Note = err.Error()
			} else {
				result.Size, result.Mismatched = n, p.mismatched()
				r.Points = append(r.Points, result)
			}
		}
	}
	for _, r := range ladder {
		all = append(all, r.series)
	}
	return all
}

func main() {
	flag.Parse()
	devices, err := flopwise.Devices()
	if err != nil {
		log.Fatal(err)
	}
	devices = slices.DeleteFunc(devices, func(d flopwise.Device) bool {
		return d.ID == "reference" || (*only != "" && !slices.Contains(strings.Split(*only, ","), d.ID))
	})
	var hardware []any
	for _, device := range devices {
		hardware = append(hardware, map[string]string{"id": device.ID, "name": device.Name})
	}
	element, climber := "float32", climb[float32]
	if *double {
		element, climber = "float64", climb[float64]
	}
	study := map[string]any{
		"title": "matmul from Go", "kind": "matmul", "series": climber(devices),
		"text": fmt.Sprintf("c = a b, of square %s matrices that are already on the device", element),
	}
	results := map[string]any{"format": 1, "version": flopwise.Version(), "devices": hardware, "studies": []any{study}}
	if err := json.NewEncoder(os.Stdout).Encode(results); err != nil {
		log.Fatal(err)
	}
}
