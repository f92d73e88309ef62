#include "tensor.hpp"

#include <algorithm>
#include <fstream>
#include <stdexcept>

namespace nn {

Index count_of(const Shape& shape) {
  Index count = 1;
  for (Index extent : shape) count *= extent;
  return count;
}

Tensor::Tensor(Shape shape)
    : shape_(std::move(shape)),
      size_(count_of(shape_)),
      values_(new float[size_], [](float* owned) { delete[] owned; }) {}

Tensor Tensor::zeros(Shape shape) {
  Tensor tensor(std::move(shape));
  std::fill_n(tensor.data(), tensor.size(), 0.0f);
  return tensor;
}

Tensor Tensor::load(const std::string& path, Shape shape) {
  Tensor tensor(std::move(shape));
  read_file(path, tensor.data(), tensor.size() * sizeof(float));
  return tensor;
}

Tensor Tensor::borrow(float* values, Shape shape) {
  Tensor tensor;
  tensor.size_ = count_of(shape);
  tensor.shape_ = std::move(shape);
  tensor.values_ = {values, [](float*) {}};
  return tensor;
}

void Tensor::save(const std::string& path) const { write_file(path, data(), size_ * sizeof(float)); }

void Tensor::reshape(Shape shape) {
  if (count_of(shape) != size_) throw std::invalid_argument("a new shape must keep the size");
  shape_ = std::move(shape);
}

void read_file(const std::string& path, void* bytes, Index size) {
  if (!std::ifstream(path, std::ios::binary).read(static_cast<char*>(bytes), size)) {
    throw std::runtime_error("cannot read " + std::to_string(size) + " bytes from " + path);
  }
}

void write_file(const std::string& path, const void* bytes, Index size) {
  if (!std::ofstream(path, std::ios::binary).write(static_cast<const char*>(bytes), size).flush()) {
    throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace nn
