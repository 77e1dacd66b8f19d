ISAS += avx2 avx512
ISA_FLAGS_avx2 := -DVEC_HEADER='"kernels/x86_64/vec_avx2.h"' -mavx2 -mfma
ISA_FLAGS_avx512 := -DVEC_HEADER='"kernels/x86_64/vec_avx512.h"' -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
