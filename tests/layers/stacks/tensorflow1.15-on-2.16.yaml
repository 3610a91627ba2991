frameworks: {tensorflow: 2.16.2}
written_for: {tensorflow: "1.15"}
pip: [scipy]
