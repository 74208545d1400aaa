#include "counters/built_in.h"

#include <array>

namespace gputap::counters {
namespace {

constexpr std::array<Preset, 4> kPresets{{
    {"occupancy", "waves instructions occupancy_percent compute_percent"},
    {"memory",
     "dram_read_bytes dram_write_bytes dram_bytes_per_second dram_peak_bytes_per_second dram_percent "
     "compute_percent occupancy_percent"},
    {"cache", "l1_hit_percent l2_hit_percent"},
    {"roofline",
     "flops flops_per_second flops_peak_per_second flops_percent flops_per_byte dram_bytes_per_second "
     "dram_peak_bytes_per_second dram_percent compute_percent occupancy_percent"},
}};

struct Neutral {
  const char* name;
  const char* unit;
  const char* description;
  const char* amd;
  // Null where it is the same.
  const char* nvidia;
};

// A name in capitals is a helper. On NVIDIA, X.peak_sustained_elapsed is the most that X could have been.
constexpr std::array<Neutral, 22> kNeutral{{
    {"waves", "waves", "Waves (warps) launched", "SQ_WAVES", "sm__warps_launched.sum"},
    {"instructions", "instructions", "Instructions executed, once for each wave", "SQ_INSTS",
     "sm__inst_executed.sum"},
    {"occupancy_percent", "%", "Share of the device's wave slots that were filled",
     "100 * 4 * SQ_WAVE_CYCLES / (reduce(GRBM_GUI_ACTIVE, max) * CU_NUM * max_waves_per_cu)",
     "100 * sm__warps_active.sum / sm__warps_active.sum.peak_sustained_elapsed"},
    {"compute_percent", "%", "Share of the time that the busiest kind of arithmetic unit was busy",
     "100 * greatest(4 * SQ_ACTIVE_INST_VALU, first_known(SQ_VALU_MFMA_BUSY_CYCLES, 0)) / "
     "(reduce(GRBM_GUI_ACTIVE, max) * simd_count)",
     "100 * greatest(sm__issue_active.sum / sm__issue_active.sum.peak_sustained_elapsed, "
     "sm__pipe_tensor_cycles_active.sum / sm__pipe_tensor_cycles_active.sum.peak_sustained_elapsed, "
     "sm__pipe_fp64_cycles_active.sum / sm__pipe_fp64_cycles_active.sum.peak_sustained_elapsed)"},
    {"dram_read_bytes", "bytes", "Read from the device's memory",
     "first_known(128 * (TCC_EA0_RDREQ - TCC_EA0_RDREQ_32B) + 32 * TCC_EA0_RDREQ_32B, "
     "64 * (TCC_EA_RDREQ - TCC_EA_RDREQ_32B) + 32 * TCC_EA_RDREQ_32B, 1024 * FETCH_SIZE)",
     "first_known(dram__bytes_read.sum, dram__bytes_op_read.sum)"},
    {"dram_write_bytes", "bytes", "Written to the device's memory",
     "first_known(32 * (TCC_EA0_WRREQ + TCC_EA0_WRREQ_64B), 32 * (TCC_EA_WRREQ + TCC_EA_WRREQ_64B), 1024 * "
     "WRITE_SIZE)",
     "first_known(dram__bytes_write.sum, dram__bytes_op_write.sum)"},
    {"dram_bytes_per_second", "bytes/s", "Achieved bandwidth to the device's memory",
     "1e9 * (dram_read_bytes + dram_write_bytes) / duration_ns", nullptr},
    {"dram_peak_bytes_per_second", "bytes/s", "The most that the device's memory can move",
     "memory_bytes_per_second", "1e9 * dram__bytes.sum.peak_sustained_elapsed / duration_ns"},
    {"dram_percent", "%", "Achieved bandwidth as a share of the peak",
     "100 * dram_bytes_per_second / dram_peak_bytes_per_second", nullptr},
    {"l1_hit_percent", "%", "Share of the accesses to the first-level data cache that hit",
     "100 - 100 * (TCP_TCC_READ_REQ + TCP_TCC_WRITE_REQ + TCP_TCC_ATOMIC_WITH_RET_REQ) / "
     "TCP_TOTAL_CACHE_ACCESSES",
     "100 * l1tex__t_sectors_lookup_hit.sum / (l1tex__t_sectors_lookup_hit.sum + "
     "l1tex__t_sectors_lookup_miss.sum)"},
    {"l2_hit_percent", "%", "Share of the accesses to the second-level cache that hit",
     "100 * first_known(TCC_HIT / (TCC_HIT + TCC_MISS), GL2C_HIT / (GL2C_HIT + GL2C_MISS))",
     "100 * lts__t_sectors_lookup_hit.sum / (lts__t_sectors_lookup_hit.sum + "
     "lts__t_sectors_lookup_miss.sum)"},
    {"fp16_flops", "FLOP", "16-bit operations outside the matrix units",
     "64 * (2 * SQ_INSTS_VALU_FMA_F16 + SQ_INSTS_VALU_ADD_F16 + SQ_INSTS_VALU_MUL_F16)",
     "2 * (2 * sm__sass_thread_inst_executed_op_hfma_pred_on.sum + "
     "sm__sass_thread_inst_executed_op_hadd_pred_on.sum + "
     "sm__sass_thread_inst_executed_op_hmul_pred_on.sum)"},
    {"fp32_flops", "FLOP", "32-bit operations outside the matrix units",
     "64 * (2 * SQ_INSTS_VALU_FMA_F32 + SQ_INSTS_VALU_ADD_F32 + SQ_INSTS_VALU_MUL_F32)",
     "2 * sm__sass_thread_inst_executed_op_ffma_pred_on.sum + "
     "sm__sass_thread_inst_executed_op_fadd_pred_on.sum + "
     "sm__sass_thread_inst_executed_op_fmul_pred_on.sum"},
    {"fp64_flops", "FLOP", "64-bit operations outside the matrix units",
     "64 * (2 * SQ_INSTS_VALU_FMA_F64 + SQ_INSTS_VALU_ADD_F64 + SQ_INSTS_VALU_MUL_F64)",
     "2 * sm__sass_thread_inst_executed_op_dfma_pred_on.sum + "
     "sm__sass_thread_inst_executed_op_dadd_pred_on.sum + "
     "sm__sass_thread_inst_executed_op_dmul_pred_on.sum"},
    {"matrix_flops", "FLOP", "Floating-point operations of the matrix units (tensor cores)",
     "512 * (SQ_INSTS_VALU_MFMA_MOPS_F16 + SQ_INSTS_VALU_MFMA_MOPS_BF16 + SQ_INSTS_VALU_MFMA_MOPS_F32 + "
     "SQ_INSTS_VALU_MFMA_MOPS_F64)",
     "first_known(sm__ops_path_tensor_src_fp16.sum, sm__ops_path_tensor_src_fp16_dst_fp16.sum + "
     "sm__ops_path_tensor_src_fp16_dst_fp32.sum) + "
     "first_known(sm__ops_path_tensor_src_bf16_dst_fp32.sum, 0) + "
     "first_known(sm__ops_path_tensor_src_tf32_dst_fp32.sum, 0) + "
     "first_known(sm__ops_path_tensor_src_fp64.sum, 0) + first_known(sm__ops_path_tensor_src_fp8.sum, 0)"},
    {"flops", "FLOP", "Floating-point operations; a fused multiply-add is two",
     "fp16_flops + fp32_flops + fp64_flops + matrix_flops",
     // Turing has no counters of its tensor cores' operations.
     "fp16_flops + fp32_flops + fp64_flops + first_known(matrix_flops, 0)"},
    {"flops_per_second", "FLOP/s", "Achieved rate of floating-point operations", "1e9 * flops / duration_ns",
     nullptr},
    {"VECTOR_SHARE", "", "Share of the time that those outside the matrix units would take at the peak rate",
     "(fp16_flops + fp32_flops + fp64_flops) / 128 / (reduce(GRBM_GUI_ACTIVE, max) * CU_NUM)",
     "fp32_flops / (2 * sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained_elapsed) + "
     "fp64_flops / (2 * sm__sass_thread_inst_executed_op_dfma_pred_on.sum.peak_sustained_elapsed) + "
     "fp16_flops / (4 * sm__sass_thread_inst_executed_op_hfma_pred_on.sum.peak_sustained_elapsed)"},
    {"MATRIX_SHARE", "", "Share of the time that the matrix units were busy",
     "SQ_VALU_MFMA_BUSY_CYCLES / (reduce(GRBM_GUI_ACTIVE, max) * simd_count)",
     "sm__pipe_tensor_cycles_active.sum / sm__pipe_tensor_cycles_active.sum.peak_sustained_elapsed"},
    {"flops_percent", "%", "Achieved rate as a share of the peak for the kernel's mix of types",
     "100 * least(1, VECTOR_SHARE + MATRIX_SHARE)", nullptr},
    {"flops_peak_per_second", "FLOP/s",
     "The device's peak for the kernel's mix of types, at the clock that it ran at",
     "100 * flops_per_second / flops_percent", nullptr},
    {"flops_per_byte", "FLOP/byte", "Arithmetic intensity, against the device's memory",
     "flops / (dram_read_bytes + dram_write_bytes)", nullptr},
}};

// The sampling hardware has few slots, and these coarser counters fit into them beside the memory's.
constexpr const char* kSampledCompute =
    "100 * greatest(sm__issue_active.sum / sm__issue_active.sum.peak_sustained_elapsed, first_known("
    "sm__pipe_shared_cycles_active_realtime.sum / "
    "sm__pipe_shared_cycles_active_realtime.sum.peak_sustained_elapsed, "
    "sm__pipe_tensor_cycles_active_realtime.sum / "
    "sm__pipe_tensor_cycles_active_realtime.sum.peak_sustained_elapsed, 0))";

struct Event {
  const char* name;
  // -1 where the chip has none.
  int gfx90a;
  int gfx942;
  const char* description;
};

constexpr std::array<Event, 42> kEvents{{
    {"GRBM_COUNT", 0, 0, "Clock cycles"},
    {"GRBM_GUI_ACTIVE", 2, 2, "Cycles in which the device had work"},
    {"SQ_WAVES", 4, 4, "Waves launched"},
    {"SQ_INSTS", 25, 25, "Instructions"},
    {"SQ_INSTS_VALU", 26, 26, "Vector arithmetic instructions"},
    {"SQ_INSTS_VALU_ADD_F16", 27, 27, "16-bit additions"},
    {"SQ_INSTS_VALU_MUL_F16", 28, 28, "16-bit multiplications"},
    {"SQ_INSTS_VALU_FMA_F16", 29, 29, "16-bit multiply-adds"},
    {"SQ_INSTS_VALU_ADD_F32", 31, 31, "32-bit additions"},
    {"SQ_INSTS_VALU_MUL_F32", 32, 32, "32-bit multiplications"},
    {"SQ_INSTS_VALU_FMA_F32", 33, 33, "32-bit multiply-adds"},
    {"SQ_INSTS_VALU_ADD_F64", 35, 35, "64-bit additions"},
    {"SQ_INSTS_VALU_MUL_F64", 36, 36, "64-bit multiplications"},
    {"SQ_INSTS_VALU_FMA_F64", 37, 37, "64-bit multiply-adds"},
    {"SQ_INSTS_VALU_MFMA_MOPS_F16", 48, 50, "FP16 matrix operations, in units of 512"},
    {"SQ_INSTS_VALU_MFMA_MOPS_BF16", 49, 51, "BF16 matrix operations, in units of 512"},
    {"SQ_INSTS_VALU_MFMA_MOPS_F32", 50, 52, "FP32 matrix operations, in units of 512"},
    {"SQ_INSTS_VALU_MFMA_MOPS_F64", 51, 53, "FP64 matrix operations, in units of 512"},
    {"SQ_INSTS_VMEM_WR", 53, 57, "Vector memory writes"},
    {"SQ_INSTS_VMEM_RD", 54, 58, "Vector memory reads"},
    {"SQ_INSTS_SALU", 56, 60, "Scalar arithmetic instructions"},
    {"SQ_INSTS_SMEM", 57, 61, "Scalar memory instructions"},
    {"SQ_INSTS_FLAT", 58, 62, "Flat memory instructions"},
    {"SQ_INSTS_LDS", 60, 65, "LDS instructions"},
    {"SQ_VALU_MFMA_BUSY_CYCLES", 72, 77, "Cycles in which a matrix unit was busy"},
    {"SQ_WAVE_CYCLES", 74, 79, "Time that waves were resident, in units of 4 cycles"},
    {"SQ_ACTIVE_INST_VALU", 99, 104, "Time in vector arithmetic, in units of 4 cycles"},
    {"TCP_TOTAL_CACHE_ACCESSES", 60, 60, "Accesses to the L1 cache"},
    {"TCP_TCC_READ_REQ", 69, 65, "Reads that went on from L1 to L2"},
    {"TCP_TCC_WRITE_REQ", 70, 66, "Writes that went on from L1 to L2"},
    {"TCP_TCC_ATOMIC_WITH_RET_REQ", 71, 67, "Atomics with a result that went on from L1 to L2"},
    {"TCC_HIT", 17, 17, "Hits in the L2 cache"},
    {"TCC_MISS", 19, 19, "Misses in the L2 cache"},
    {"TCC_EA_WRREQ", 26, -1, "Writes from L2 to memory"},
    {"TCC_EA_WRREQ_64B", 27, -1, "Writes of 64 bytes from L2 to memory"},
    {"TCC_EA_RDREQ", 38, -1, "Reads of memory by L2"},
    {"TCC_EA_RDREQ_32B", 39, -1, "Reads of 32 bytes of memory by L2"},
    {"TCC_EA0_WRREQ", -1, 26, "Writes from L2 to memory"},
    {"TCC_EA0_WRREQ_64B", -1, 27, "Writes of 64 bytes from L2 to memory"},
    {"TCC_EA0_RDREQ", -1, 38, "Reads of memory by L2"},
    {"TCC_EA0_RDREQ_32B", -1, 39, "Reads of 32 bytes of memory by L2"},
    {"SQ_BUSY_CYCLES", 3, 3, "Cycles in which a shader engine had waves"},
}};

}  // namespace

std::span<const Preset> presets() { return kPresets; }

Definitions built_in_definitions(std::string_view architecture, bool is_for_sampling) {
  Definitions all;
  for (const Neutral& metric : kNeutral) {
    const char* formula = is_nvidia(architecture) && metric.nvidia != nullptr ? metric.nvidia : metric.amd;
    all[metric.name] = {metric.name, metric.description, metric.unit, formula};
  }
  if (is_nvidia(architecture) && is_for_sampling) all["compute_percent"].formula = kSampledCompute;
  for (const Event& event : kEvents) {
    const int id = architecture == "gfx90a" ? event.gfx90a : architecture == "gfx942" ? event.gfx942 : -1;
    if (id < 0) continue;
    const std::string name = event.name;
    all[name] = {.name = name,
                 .description = event.description,
                 .block = name.substr(0, name.find('_')),
                 .event = static_cast<uint32_t>(id)};
  }
  return all;
}

}  // namespace gputap::counters
