; Counts the ways to place eight queens, on lists of the rows taken.
(define (safe? row placed distance)
  (or (null? placed)
      (and (not (= row (car placed)))
           (not (= distance (abs (- row (car placed)))))
           (safe? row (cdr placed) (+ distance 1)))))

(define (solutions size placed)
  (if (= (length placed) size)
      1
      (let next ((row 0) (found 0))
        (cond ((= row size) found)
              ((safe? row placed 1) (next (+ row 1) (+ found (solutions size (cons row placed)))))
              (else (next (+ row 1) found))))))

(display (solutions 8 '()))
(newline)
