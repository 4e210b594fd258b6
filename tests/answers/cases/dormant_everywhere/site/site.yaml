transmute: {exclude: [excluded, branch]}
