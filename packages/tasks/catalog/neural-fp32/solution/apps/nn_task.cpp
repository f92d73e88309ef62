#include <utility>

#include "flags.hpp"
#include "in_memory.hpp"
#include "operations.hpp"
#include "parallel.hpp"

using namespace nn;

namespace {

struct Call : Flags {
  explicit Call(char** words, const in_memory::Buffers* shared = nullptr) : Flags(words), buffers(shared) {}

  // Without buffers, the tensors are in files.
  const in_memory::Buffers* buffers;

  Tensor input(const std::string& name, const Shape& extents) const {
    return buffers ? Tensor::borrow(buffers->at(name).values, extents) : Tensor::load(text(name), extents);
  }

  // With the shape of --NAME-shape, or else of --shape.
  Tensor input(const std::string& name) const {
    return input(name, shape(has(name + "-shape") ? name + "-shape" : "shape"));
  }

  Tensor bias() const { return input("bias", shape("b-shape")); }
  Tensor per_column(const std::string& name) const { return input(name, {shape("shape").back()}); }
  Tensor like_param(const std::string& name) const { return input(name, {file_size("param") / 4}); }

  Binary op() const {
    static const std::map<std::string, Binary> ops{
        {"add", Binary::add}, {"sub", Binary::sub}, {"mul", Binary::mul}, {"div", Binary::div}};
    return ops.at(text("op"));
  }

  Convolution convolution() const {
    return {shape("stride"), shape("padding"), shape("dilation"), Index(number("groups"))};
  }

  void output(const Tensor& tensor, const std::string& name = "out") const {
    if (!buffers) return tensor.save(text(name));
    for_each_index(tensor.size(),
                   [from = tensor.data(), to = buffers->at(name).values](Index i) { to[i] = from[i]; });
  }

  template <std::size_t Count>
  void output(const Gradients<Count>& tensors, const std::array<const char*, Count>& names) const {
    for (std::size_t i = 0; i < Count; i++) output(tensors[i], names[i]);
  }
};

void run(const std::string& name, const Call& call) {
  if (name == "elementwise") {
    call.output(elementwise(call.op(), call.shape("shape"), call.input("a"), call.input("b")));
  } else if (name == "elementwise-backward") {
    call.output(elementwise_backward(call.op(), call.input("a"), call.input("b"), call.input("grad")),
                {"da", "db"});
  } else if (name == "matmul") {
    call.output(matmul(call.input("a"), call.input("b")));
  } else if (name == "matmul-backward") {
    Tensor a = call.input("a"), b = call.input("b");
    call.output(matmul_backward(a, b, call.input("grad", {a.rows(), b.columns()})), {"da", "db"});
  } else if (name == "linear") {
    call.output(linear(call.input("x"), call.input("w"), call.bias()));
  } else if (name == "linear-backward") {
    Tensor x = call.input("x"), w = call.input("w");
    call.output(linear_backward(x, w, call.input("grad", {x.rows(), w.rows()})), {"dx", "dw", "db"});
  } else if (name == "relu") {
    call.output(relu(call.input("x")));
  } else if (name == "relu-backward") {
    call.output(relu_backward(call.input("x"), call.input("grad")), "dx");
  } else if (name == "softmax") {
    call.output(softmax(call.input("x")));
  } else if (name == "softmax-backward") {
    call.output(softmax_backward(call.input("x"), call.input("grad")), "dx");
  } else if (name == "layernorm") {
    call.output(
        layernorm(call.input("x"), call.per_column("gamma"), call.per_column("beta"), call.number("eps")));
  } else if (name == "layernorm-backward") {
    call.output(
        layernorm_backward(call.input("x"), call.per_column("gamma"), call.input("grad"), call.number("eps")),
        {"dx", "dgamma", "dbeta"});
  } else if (name == "mse") {
    call.output(mse(call.input("pred"), call.input("target")));
  } else if (name == "mse-backward") {
    call.output(mse_backward(call.input("pred"), call.input("target"), call.input("grad", {1})[0]),
                {"dp", "dtarget"});
  } else if (name == "conv2d") {
    call.output(conv2d(call.convolution(), call.input("x"), call.input("w"), call.bias()));
  } else if (name == "conv2d-backward") {
    Convolution how = call.convolution();
    Tensor x = call.input("x"), w = call.input("w");
    call.output(conv2d_backward(how, x, w, call.input("grad", how.output_shape(x.shape(), w.shape()))),
                {"dx", "dw", "db"});
  } else if (name == "adamw") {
    AdamW how{call.number("lr"),  call.number("beta1"),        call.number("beta2"),
              call.number("eps"), call.number("weight-decay"), Index(call.number("step"))};
    Tensor param = call.like_param("param"), m = call.like_param("m"), v = call.like_param("v");
    adamw(how, param, call.like_param("grad"), m, v);
    call.output(param, "out-param");
    call.output(m, "out-m");
    call.output(v, "out-v");
  } else if (name == "sgd-momentum") {
    Tensor param = call.like_param("param"), buffer = call.like_param("momentum-buffer");
    sgd_momentum(call.number("lr"), call.number("momentum"), param, call.like_param("grad"), buffer);
    call.output(param, "out-param");
    call.output(buffer, "out-buffer");
  } else {
    throw std::invalid_argument("there is no operation " + name);
  }
}

}  // namespace

int main(int count, char** words) {
  return run_main([&] {
    if (count < 2) throw std::invalid_argument("usage: nn_task OPERATION --flag value ...");
    if (words[1] != std::string("in-memory")) return run(words[1], Call(words + 2));
    in_memory::serve(words + 2, [](char** rest, const in_memory::Buffers& buffers) {
      run(rest[0], Call(rest + 1, &buffers));
    });
  });
}
