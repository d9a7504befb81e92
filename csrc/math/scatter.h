// The atmospheric scattering model, for a given transmission.
#pragma once

#include "math/lanes.h"

namespace physaug {

// J·t + A·(1 − t), with `airlight` on the element's scale. Exact at t = 0 and at t = 1.
template <class F>
PHYSAUG_INLINE F scatter(F element, F transmission, F airlight) {
  return element * transmission + (airlight - airlight * transmission);
}

// The same for integer elements, ready to be rounded.
template <class F>
PHYSAUG_INLINE F scatter_levels(F element, F transmission, F airlight, F top) {
  const F value = scatter(element, transmission, airlight * top);
  return Lanes<F>::min(Lanes<F>::max(value, F{}), top);
}

}  // namespace physaug
