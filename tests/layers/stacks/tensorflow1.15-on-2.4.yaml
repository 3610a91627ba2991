frameworks: {tensorflow: 2.4.4}
written_for: {tensorflow: "1.15"}
pip: [scipy]
