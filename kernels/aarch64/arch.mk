ISAS += neon
ISA_FLAGS_neon := -DVEC_HEADER='"kernels/aarch64/vec.h"'

# One object without the BTI and PAC notes would take them from the whole library. Some platforms reserve x18.
WEFT_CFLAGS += -mbranch-protection=standard -ffixed-x18
