transmute: {exclude: [excluded]}
