// Finds the steady temperature of an evenly heated square plate with cold edges, by conjugate gradients on
// the first OpenCL device. It knows nothing of gputap beyond the ROCTX ranges that name its phases.

#include <CL/cl.h>

#include <cmath>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "gputap/roctx.h"

namespace {

constexpr int kSide = 256;
constexpr size_t kCells = size_t{kSide} * kSide;
constexpr size_t kBytes = kCells * sizeof(float);
constexpr size_t kGroupSize = 64;
constexpr size_t kGroups = 64;
constexpr int kMaxIterations = 2000;

constexpr const char* kSource = R"(
kernel void laplacian(global float* out, global const float* in, int side) {
  int i = get_global_id(0), x = i % side, y = i / side;
  out[i] = 4 * in[i] - (x > 0 ? in[i - 1] : 0) - (x < side - 1 ? in[i + 1] : 0)
                     - (y > 0 ? in[i - side] : 0) - (y < side - 1 ? in[i + side] : 0);
}
kernel void scale_and_add(global float* y, float a, global const float* x, float b) {
  int i = get_global_id(0);
  y[i] = a * y[i] + b * x[i];
}
kernel void partial_dot(global float* sums, global const float* x, global const float* y, int each) {
  local float parts[64];
  int lane = get_local_id(0), first = get_global_id(0) * each;
  float sum = 0;
  for (int i = first; i < first + each; ++i) sum += x[i] * y[i];
  parts[lane] = sum;
  for (int step = 32; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step) parts[lane] += parts[lane + step];
  }
  if (lane == 0) sums[get_group_id(0)] = parts[0];
})";

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(std::string("cannot ") + action + ": OpenCL error " + std::to_string(status));
}

class Phase {
 public:
  explicit Phase(const char* name) { roctxRangePush(name); }
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase() { roctxRangePop(); }
};

class Device {
 public:
  Device() {
    const Phase phase("set up");
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    cl_int status = CL_SUCCESS;
    check(clGetPlatformIDs(1, &platform, nullptr), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "find a device");
    context_ = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "create a context");
    queue_ = clCreateCommandQueue(context_, device, 0, nullptr);
    const char* source = kSource;
    cl_program program = clCreateProgramWithSource(context_, 1, &source, nullptr, nullptr);
    check(clBuildProgram(program, 1, &device, "", nullptr, nullptr), "build the kernels");
    laplacian_ = clCreateKernel(program, "laplacian", nullptr);
    scale_and_add_ = clCreateKernel(program, "scale_and_add", nullptr);
    partial_dot_ = clCreateKernel(program, "partial_dot", nullptr);
    clReleaseProgram(program);
    sums_ = allocate(kGroups * sizeof(float));
  }

  ~Device() {
    for (cl_mem buffer : buffers_) clReleaseMemObject(buffer);
    for (cl_kernel kernel : {laplacian_, scale_and_add_, partial_dot_}) clReleaseKernel(kernel);
    clReleaseCommandQueue(queue_);
    clReleaseContext(context_);
  }

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  cl_mem allocate(size_t bytes = kBytes) {
    return buffers_.emplace_back(clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, nullptr));
  }

  void write(cl_mem to, const std::vector<float>& values) {
    check(clEnqueueWriteBuffer(queue_, to, CL_TRUE, 0, kBytes, values.data(), 0, nullptr, nullptr), "write");
  }

  std::vector<float> read(cl_mem from, size_t count) {
    std::vector<float> values(count);
    check(clEnqueueReadBuffer(queue_, from, CL_TRUE, 0, count * sizeof(float), values.data(), 0, nullptr,
                              nullptr),
          "read");
    return values;
  }

  void clear(cl_mem buffer) {
    const float zero = 0;
    check(clEnqueueFillBuffer(queue_, buffer, &zero, sizeof zero, 0, kBytes, 0, nullptr, nullptr), "fill");
  }

  void copy(cl_mem to, cl_mem from) {
    check(clEnqueueCopyBuffer(queue_, from, to, 0, 0, kBytes, 0, nullptr, nullptr), "copy");
  }

  void laplacian(cl_mem out, cl_mem in) { launch(laplacian_, kCells, out, in, kSide); }

  // y = a * y + b * x
  void scale_and_add(cl_mem y, double a, cl_mem x, double b) {
    launch(scale_and_add_, kCells, y, static_cast<float>(a), x, static_cast<float>(b));
  }

  double dot(cl_mem x, cl_mem y) {
    launch(partial_dot_, kGroups * kGroupSize, sums_, x, y,
           static_cast<int>(kCells / (kGroups * kGroupSize)));
    const std::vector<float> sums = read(sums_, kGroups);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

 private:
  template <class... Arguments>
  void launch(cl_kernel kernel, size_t items, Arguments... arguments) {
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed by its handle
    (check(clSetKernelArg(kernel, index++, sizeof(Arguments), &arguments), "set an argument"), ...);
    check(clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &items, &kGroupSize, 0, nullptr, nullptr),
          "launch");
  }

  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  cl_kernel laplacian_ = nullptr;
  cl_kernel scale_and_add_ = nullptr;
  cl_kernel partial_dot_ = nullptr;
  cl_mem sums_ = nullptr;
  std::vector<cl_mem> buffers_;
};

int solve(Device& device, cl_mem temperature) {
  const Phase phase("solve");
  cl_mem residual = device.allocate();
  cl_mem direction = device.allocate();
  cl_mem product = device.allocate();
  constexpr float kSpacing = 1.0F / (kSide + 1);
  device.write(residual, std::vector<float>(kCells, kSpacing * kSpacing));
  device.copy(direction, residual);
  device.clear(temperature);

  double error = device.dot(residual, residual);
  const double goal = error * 1e-8;
  int iterations = 0;
  for (; error > goal && iterations < kMaxIterations; ++iterations) {
    const Phase iteration("iteration");
    device.laplacian(product, direction);
    const double step = error / device.dot(direction, product);
    device.scale_and_add(temperature, 1, direction, step);
    device.scale_and_add(residual, 1, product, -step);
    const double next_error = device.dot(residual, residual);
    device.scale_and_add(direction, next_error / error, residual, 1);
    error = next_error;
  }
  return iterations;
}

}  // namespace

int main() {
  try {
    Device device;
    cl_mem temperature = device.allocate();
    const int iterations = solve(device, temperature);
    // The sum of the Fourier series of the exact solution.
    constexpr double kExactCentre = 0.07367;
    const double centre = device.read(temperature, kCells)[kCells / 2 + kSide / 2];
    std::printf("After %d iterations the centre of the plate is at %.5f; theory says %.5f.\n", iterations,
                centre, kExactCentre);
    return std::abs(centre - kExactCentre) < 1e-3 ? 0 : 1;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
  }
}
