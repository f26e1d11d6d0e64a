// Says what a target refuses in a model, and then converts it.
#include <onnxfit/onnxfit.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: fit MODEL TARGET OUTPUT (with onnxfit " << onnxfit::version() << ")\n";
    return 2;
  }
  try {
    onnxfit::Options options;
    options.target = argv[2];

    const onnxfit::Report checked = onnxfit::check({argv[1]}, options);
    for (const onnxfit::Blocker& blocker : checked.models.front().blockers) {
      std::cout << (blocker.fixable ? "fixable: " : "not fixable: ") << blocker.message << "\n";
    }

    const onnxfit::Report converted = onnxfit::convert({argv[1]}, argv[3], options);
    std::cout << onnxfit::render(converted, onnxfit::Format::Text);
    return onnxfit::exit_code(converted);
  } catch (const onnxfit::InputError& error) {
    std::cerr << error.what() << "\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 4;
  }
}
