// The effects, in the order in which light meets them. Python reads this list too.
#pragma once

#include "effects/medium.h"
#include "effects/physaug.h"

namespace physaug {

// PhysAug is first, as its stretch would cancel any earlier gain. Then come the medium, what lies
// on the lens, and the camera. Normalisation follows them all.
using Effects = EffectList<PhysAug, Medium>;

}  // namespace physaug
