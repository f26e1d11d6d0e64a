onnxfit_suite(report onnxfit_report)
