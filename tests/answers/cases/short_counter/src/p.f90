program p
 real(8)::a(-20000:20000)
 integer(2)::h
 a=0
 do h=-20000,20000
  a(h)=h*2.5+1
 end do
 print *,sum(a),h
end
