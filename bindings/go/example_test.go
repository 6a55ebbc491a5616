package flopwise_test

import (
	"context"
	"fmt"
	"log"

	"flopwise"
)

// Balls that bounce, as an ordinary slice of structs.
func Example_particles() {
	type Particle struct {
		Position, Velocity [3]float32
		Bounces            int32
	}
	step, err := flopwise.Compile(`
		struct Particle { vec3 position, velocity; int bounces; };

		void step(inout Particle p, float dt) {
			p.velocity.y -= 9.81 * dt;
			p.position += p.velocity * dt;
			if (p.position.y < 0 && p.velocity.y < 0) {
				p.velocity.y *= -0.8;
				p.bounces++;
			}
		}`)
	if err != nil {
		log.Fatal(err)
	}
	defer step.Close()

	particles := make([]Particle, 1000)
	for i := range particles {
		particles[i] = Particle{Position: [3]float32{0, float32(i+1) / 1000, 0}, Velocity: [3]float32{1, 0, 2}}
	}
	for range 100 {
		if err := step.Run(context.Background(), particles, 0.01); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f %d\n", particles[999].Position, particles[999].Bounces)
	// Output: [1.00 0.42 2.00] 1
}
