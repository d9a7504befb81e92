// The waves, drawn on a 1024×1024 canvas and resized, without the canvas.
//
// sin(a + b) = sin a·cos b + cos a·sin b, and bilinear resizing is separable, so a resized wave is
// two outer products of one table for the rows and one for the columns.
#pragma once

#include "math/elementary.h"

namespace physaug {

constexpr int kCanvas = 1024;

// The canvas's L2 norm is 1024/√2 for every wave; this scales it to 32.
constexpr float kWaveAmplitude = static_cast<float>(32 * 1.4142135623730951 / kCanvas);

// Where a pixel's centre falls along a canvas axis: after `node`, by `weight` of a step.
template <class F>
struct CanvasPoint {
  BitsOf<F> node;
  F weight;
};

PHYSAUG_INLINE double canvas_steps_per_pixel(int pixels) { return double{kCanvas} / pixels; }

PHYSAUG_INLINE CanvasPoint<float> canvas_point(int pixel, double steps_per_pixel) {
  const double at = lesser(greater((pixel + 0.5) * steps_per_pixel - 0.5, 0.0), kCanvas - 1.0);
  const int node = static_cast<int>(at);
  return {static_cast<uint32_t>(node), static_cast<float>(at - node)};
}

// A wave's factor along one axis. Phases reach thousands of radians, so they are reduced in double
// once and then counted in integers.
struct AxisWave {
  uint32_t first_phase, phase_step;
  Phasor<float> step;
  float amplitude;

  template <class F>
  PHYSAUG_INLINE Phasor<F> at(CanvasPoint<F> point) const {
    const Phasor<F> node = phasor<F>(point.node * phase_step + first_phase);
    // Interpolating towards the next node multiplies by (1 − weight) + weight·e^(i·step).
    const F real = point.weight * (amplitude * (step.cos - 1.f)) + amplitude;
    const F imaginary = point.weight * (amplitude * step.sin);
    return {node.sin * real + node.cos * imaginary, node.cos * real - node.sin * imaginary};
  }
};

PHYSAUG_INLINE AxisWave axis_wave(double turns_per_unit, double offset_turns, float amplitude) {
  // An integer phase cannot carry NaN, so the amplitude does.
  if ((bit_cast<uint64_t>(turns_per_unit) >> 52 & 0x7ff) == 0x7ff) amplitude = NAN;
  const uint32_t step = phase_of(turns_per_unit * kCanvas / (kCanvas - 1));
  return {phase_of(offset_turns - turns_per_unit * (kCanvas / 2)), step, phasor<float>(step),
          amplitude};
}

PHYSAUG_INLINE AxisWave row_wave(float frequency, float angle, float strength) {
  return axis_wave(frequency * cos(double{angle}), -0.125, strength * kWaveAmplitude);
}

PHYSAUG_INLINE AxisWave column_wave(float frequency, float angle) {
  return axis_wave(frequency * sin(double{angle}), 0.0, 1.f);
}

template <class F>
PHYSAUG_INLINE F wave_value(Phasor<F> row, Phasor<F> column) {
  return row.sin * column.cos + row.cos * column.sin;
}

}  // namespace physaug
